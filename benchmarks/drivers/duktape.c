/* Run JavaScript that reaches the compiler, errors, regular expressions, numbers and the heap. */
#include <stdio.h>

#include "duktape.h"

static const char script[] =
    "var log = [];"
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    "for (var i = 0; i < 2000; i++) {"
    "  var item = {n: i * 7919 % 1009, root: Math.sqrt(i), text: (i / 7).toFixed(i % 9)};"
    "  try { if (i % 5 == 0) null.x; } catch (e) { item.error = e.name; }"
    "  item.text = item.text.replace(/(\\d)\\.(\\d+?)0*$/, '$2,$1') + encodeURI('\\u20ac ' + i);"
    "  log.push(JSON.parse(JSON.stringify(item)));"
    "}"
    "log.sort(function (a, b) { return a.n - b.n || a.root - b.root; });"
    "log.push(fib(20), new Date(1e12).toISOString(), new Float32Array([0.1])[0], eval('1 << 31'));"
    "log.push(Duktape.enc('base64', CBOR.encode(log.slice(0, 9))), (0.1).toString(3), 1 / -0);"
    "var text = JSON.stringify(log), hash = 0;"
    "for (i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) >>> 0;"
    "text.length + ' characters, hash ' + hash;";

int main(void) {
    duk_context *context = duk_create_heap_default();
    int failed = duk_peval_string(context, script);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
