kernel void k(global int *out, global const int *in, int n, local int *spare) {
  out[get_global_id(0)] = in[1] == 48 && n == 5 ? 1234 : 0;
}
