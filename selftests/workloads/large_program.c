// SPDX-License-Identifier: GPL-2.0-only
/* A program with 4 MiB of code. It prints "ready" and waits for its input to end. */
#include <stdio.h>

__asm__(".pushsection .text\n.fill 4 << 20\n.popsection");

int main(void)
{
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
