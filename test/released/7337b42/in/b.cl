kernel void b(global int *o) { o[0] = 1; __asm__("nop"); o[1] = 2; }
