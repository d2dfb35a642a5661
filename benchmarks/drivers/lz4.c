/* Compress a file at a fast and two high levels, and check that each decompresses to it. */
#include <stdio.h>
#include <string.h>

#include "lz4frame.h"
#include "xxhash.h"

static char input[1 << 20], packed[2 << 20], output[1 << 20];

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(input, 1, sizeof input, file);
    for (int level = 0; level <= 12; level += 6) {
        LZ4F_preferences_t preferences = {.compressionLevel = level};
        preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
        size_t packed_size = LZ4F_compressFrame(packed, sizeof packed, input, size, &preferences);
        size_t output_size = sizeof output;
        LZ4F_dctx *context;
        LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
        if (LZ4F_isError(packed_size) ||
            LZ4F_decompress(context, output, &output_size, packed, &packed_size, NULL) != 0 ||
            output_size != size || memcmp(input, output, size) != 0)
            return 1;
        LZ4F_freeDecompressionContext(context);
        printf("%zu:%08x ", packed_size, XXH32(packed, packed_size, 0));
    }
    puts("round-trips");
}
