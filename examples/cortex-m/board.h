#ifndef BOARD_H
#define BOARD_H

/* Writes to the debugger's or the emulator's console. */
void board_print(const char *text);

int main(void);

#endif
