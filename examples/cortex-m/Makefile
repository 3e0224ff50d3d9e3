# `make` trains a model, compiles it to integer C, links the firmware and runs it in QEMU.
FUZZC ?= fuzzc
BUILD ?= ../../build/cortex-m
DATA = ../data/penguins.csv
CFLAGS = -mcpu=cortex-m0 -mthumb -Os -std=c99 -Wall -Wextra -ffreestanding \
	-ffunction-sections -fdata-sections -I$(BUILD)

.PHONY: run
run: $(BUILD)/penguins.elf
	arm-none-eabi-size $<
	qemu-system-arm -M microbit -display none -monitor none -serial none -semihosting -kernel $<

$(BUILD)/penguins.elf: main.c board.c board.h link.ld $(BUILD)/penguins.c
	arm-none-eabi-gcc $(CFLAGS) -nostdlib -T link.ld -Wl,--gc-sections $(filter %.c,$^) -lgcc -o $@

$(BUILD)/penguins.c: $(BUILD)/penguins.json
	$(FUZZC) compile $< -o $@ --integer --data $(DATA)

$(BUILD)/penguins.json: $(DATA)
	$(FUZZC) train $< --target species --ignore island --ignore sex --ignore year -o $@
