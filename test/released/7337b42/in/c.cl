kernel void c(global int *o) { o[0] = 1; }
