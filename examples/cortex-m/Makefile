# `make` trains a model, compiles it to integer C, links the firmware and runs it in QEMU.
FUZZC ?= fuzzc
BUILD ?= ../../build/cortex-m
DATA = ../data/wine.csv
CFLAGS = -mcpu=cortex-m0 -mthumb -Os -std=c99 -Wall -Wextra -ffreestanding \
	-ffunction-sections -fdata-sections -I$(BUILD)

.PHONY: run
run: $(BUILD)/wine.elf
	arm-none-eabi-size $<
	qemu-system-arm -M microbit -display none -monitor none -serial none -semihosting -kernel $<

$(BUILD)/wine.elf: main.c board.c board.h link.ld $(BUILD)/wine.c
	arm-none-eabi-gcc $(CFLAGS) -nostdlib -T link.ld -Wl,--gc-sections $(filter %.c,$^) -lgcc -o $@

$(BUILD)/wine.c: $(BUILD)/wine.json
	$(FUZZC) compile $< -o $@ --integer --data $(DATA)

$(BUILD)/wine.json: $(DATA)
	$(FUZZC) train $< -o $@
