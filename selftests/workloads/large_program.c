// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program with 4 MiB of code. It prints "ready" and waits for its input to end. With an argument
 * it is a busy server instead: it has some data, and keeps going through its code.
 */
#include <stdio.h>
#include <string.h>

#define CODE_BYTES (4 << 20)

__asm__(".pushsection .text\n.globl filler\nfiller: .fill 4 << 20\n.popsection");
extern const volatile char filler[];
char data[24 << 20];

static void use_code(void)
{
	for (int at = 0; at < CODE_BYTES; at += 4096)
		(void)filler[at];
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		memset(data, 1, sizeof(data));
		use_code();
	}
	puts("ready");
	fflush(stdout);
	if (argc > 1)
		for (;;)
			use_code();
	while (getchar() != EOF)
		;
	return 0;
}
