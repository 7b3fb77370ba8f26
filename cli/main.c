#include <stdio.h>

#include "wald/core.h"

int main(void) {
    printf("wald %s\n", wald_version());
    return 0;
}
