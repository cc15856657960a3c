/* SPDX-License-Identifier: GPL-2.0 */
/* The code that the generated Intel PT trace is of. It is never run. */
	.globl	_start
	.type	_start, @function
_start:
	call	leaf
	jnz	_start
	jmp	*%rax
	.size	_start, . - _start

	.type	leaf, @function
leaf:
	ret
	.size	leaf, . - leaf
