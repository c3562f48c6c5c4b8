kernel void k(global int *out) {
  out[0] = N;
  /* Workaround for a bug of Oclgrind 21.10: segv in build. */
  mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
  out[1] = 2;
}
