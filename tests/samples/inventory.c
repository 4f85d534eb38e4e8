#include <stdlib.h>
#define SPARE(n) ((n) + 2)

typedef struct { const char *product; int amount; } Order;

/* Count what was asked for
 * before looking at the shelves. */
int shortages(const Order *orders, size_t count, int stock[], int **out) {
    int total = 0;
    int *missing_items = calloc(count, sizeof(int));
    if (missing_items == NULL) return -1;
    for (size_t index = 0; index < count; index++) {
        int gap = orders[index].amount - stock[index]; // may be negative
        switch (orders->product[0]) {
        case 'x': continue;
        default: break;
        }
        if (gap > 0) { missing_items[index] = SPARE(gap); total += gap; }
    }
    *out = missing_items;
    return total;
}
