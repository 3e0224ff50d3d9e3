/* Calls ENTRY on each row that follows the program in flash, and reports through the UART.
 * The build defines ENTRY, ROW_SIZE and RECORD_SIZE. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stddef.h>
#include <stdint.h>

#define PAINT 0xa5
#define EVERY_CYCLE _BV(CS10)
#define EVERY_1024_CYCLES (_BV(CS12) | _BV(CS10))

int ENTRY(const void *row, void *record, size_t count);

extern uint8_t __heap_start;
extern const uint8_t __data_load_end[] PROGMEM; /* the count of rows, then the rows */

static uint8_t row[ROW_SIZE];
static struct {
    int16_t returned;
    uint16_t fine, coarse; /* cycles modulo 65,536, and in units of 1,024 */
    uint16_t stack, spare; /* bytes written, and never reached */
    uint8_t record[RECORD_SIZE];
} result;

static void put(char c)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}

/* Two capitals a byte, which none of simavr's own text between the lines looks like. */
static void send(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        put('A' + (bytes[i] >> 4));
        put('A' + (bytes[i] & 15));
        if (i % 64 == 63 || i == size - 1)
            put('\n');
    }
}

static __attribute__((noinline)) uint16_t timed_call(uint8_t clock)
{
    TCCR1B = clock;
    TCNT1 = 0;
    result.returned = ENTRY(row, result.record, 1);
    uint16_t ticks = TCNT1;
    result.stack = SP + 1; /* for now, the address just above the callee's stack */
    return ticks;
}

int main(void)
{
    UCSR0A = _BV(U2X0);
    UBRR0 = 0;
    UCSR0B = _BV(TXEN0);
    for (volatile uint8_t *p = &__heap_start; p < (uint8_t *)SP; p++)
        *p = PAINT;
    const uint8_t *next = __data_load_end + 2;
    for (uint16_t rows = pgm_read_word(__data_load_end); rows; rows--, next += ROW_SIZE) {
        memcpy_P(row, next, ROW_SIZE);
        result.fine = timed_call(EVERY_CYCLE);
        if (RECORD_SIZE == 0) {
            result.coarse = timed_call(EVERY_1024_CYCLES);
        }
        if (rows == 1) {
            const uint8_t *p = &__heap_start;
            while (*p == PAINT)
                p++;
            result.stack -= (uint16_t)p;
            result.spare = (uint16_t)(p - &__heap_start);
        }
        send((const uint8_t *)&result, sizeof result);
    }
    /* simavr exits on sleep with interrupts off. */
    cli();
    sleep_enable();
    sleep_cpu();
}
