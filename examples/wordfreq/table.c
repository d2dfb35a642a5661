#include "table.h"

#include <string.h>

static unsigned hash(const char *word)
{
    unsigned value = 2166136261u;
    while (*word) {
        value ^= (unsigned char)*word;
        value *= 16777619u;
        word++;
    }
    return value;
}

static struct entry *find_slot(struct table *table, const char *word)
{
    unsigned at = hash(word) % SLOTS;
    for (int tries = 0; tries < SLOTS; tries++) {
        struct entry *slot = &table->slots[at];
        if (slot->count == 0)
            return slot;
        if (strcmp(slot->word, word) == 0)
            return slot;
        at = (at + 1) % SLOTS;
    }
    return NULL;
}

/* Count one more of a word. Returns its count, or a negative number if it does not fit. */
int table_add(struct table *table, const char *word)
{
    if (word[0] == '\0')
        return -1;
    if (strlen(word) > LONGEST)
        return -1;
    struct entry *slot = find_slot(table, word);
    if (slot == NULL)
        return -1;
    if (slot->count == 0) {
        strcpy(slot->word, word);
        table->used++;
    }
    slot->count++;
    return slot->count;
}

static int comes_first(const struct entry *a, const struct entry *b)
{
    if (a->count > b->count)
        return 1;
    if (a->count < b->count)
        return 0;
    if (strcmp(a->word, b->word) < 0)
        return 1;
    return 0;
}

/* Put the commonest words in `best`, commonest first. Returns how many there are. */
int table_top(const struct table *table, struct entry *best, int most)
{
    int found = 0;
    for (int i = 0; i < SLOTS; i++) {
        const struct entry *slot = &table->slots[i];
        if (slot->count == 0)
            continue;
        int at = found;
        while (at > 0 && comes_first(slot, &best[at - 1]))
            at--;
        if (at == most)
            continue;
        if (found < most)
            found++;
        for (int j = found - 1; j > at; j--)
            best[j] = best[j - 1];
        best[at] = *slot;
    }
    return found;
}
