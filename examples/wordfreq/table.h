/* A table that counts words. */
#ifndef TABLE_H
#define TABLE_H

#include <stddef.h>

enum { SLOTS = 1024, LONGEST = 31 };

struct entry {
    char word[LONGEST + 1];
    int count;
};

struct table {
    struct entry slots[SLOTS];
    int used;
};

int table_add(struct table *table, const char *word);
int table_top(const struct table *table, struct entry *best, int most);

#endif
