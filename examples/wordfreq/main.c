/* Print the commonest words of standard input. */
#include <stdio.h>

#include "table.h"

enum kind { SPACE, LETTER, JOINER };

static struct table table;

static enum kind classify(int c)
{
    if (c >= 'a' && c <= 'z')
        return LETTER;
    if (c >= 'A' && c <= 'Z')
        return LETTER;
    if (c == '\'')
        return JOINER;
    if (c == '-')
        return JOINER;
    return SPACE;
}

static int lower(int c)
{
    if (c >= 'A' && c <= 'Z')
        return c + ('a' - 'A');
    return c;
}

static int read_word(char *word)
{
    int length = 0;
    for (;;) {
        int c = getchar();
        if (c == EOF)
            break;
        enum kind kind = classify(c);
        if (kind == SPACE && length > 0)
            break;
        if (kind == SPACE)
            continue;
        if (kind == JOINER && length == 0)
            continue;
        if (length < LONGEST)
            word[length++] = (char)lower(c);
    }
    word[length] = '\0';
    return length;
}

int main(void)
{
    char word[LONGEST + 1];
    while (read_word(word) > 0) {
        if (table_add(&table, word) < 0) {
            fputs("too many different words\n", stderr);
            return 1;
        }
    }
    struct entry best[10];
    int found = table_top(&table, best, 10);
    for (int i = 0; i < found; i++)
        printf("%6d %s\n", best[i].count, best[i].word);
    return 0;
}
