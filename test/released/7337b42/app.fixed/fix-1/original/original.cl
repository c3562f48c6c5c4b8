kernel void k(global int *out) {
  out[0] = N;
  __asm__ volatile("" ::: "memory");
  out[1] = 2;
}
