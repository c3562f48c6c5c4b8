kernel void a() {
  __asm__("");
}
