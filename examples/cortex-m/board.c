/* Start-up code and a console through Arm semihosting. */
#include <stdint.h>

#include "board.h"

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18 };
enum { EXIT_CLEANLY = 0x20026, EXIT_WITH_ERROR = 0x20023 };

extern char stack_top[];

static void semihost(uintptr_t operation, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    semihost(SYS_WRITE0, (uintptr_t)text);
}

/* There is no static RAM to set up: the model has none, and link.ld checks that. */
static void reset(void)
{
    semihost(SYS_EXIT, main() == 0 ? EXIT_CLEANLY : EXIT_WITH_ERROR);
}

static void fault(void)
{
    semihost(SYS_EXIT, EXIT_WITH_ERROR);
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
