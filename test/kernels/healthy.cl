// Has a place for each rewrite, and places that look alike where it must not be made.
typedef struct { int a[3]; float f; } item;
typedef struct { uint length; uchar bytes[0]; } packet;
struct nothing {};

int sum(item one) { return one.a[0] + one.a[1] * one.a[2]; }
int sum_after_change(item one, item *other) { other->a[0] = 9; return one.a[0]; }
int changed(item one) { one.a[1] = 4; return one.a[1]; }
int next(int *count) { return ++*count; }

int classify(int value) {
  switch (value & 3) {
  case 0: value += 5; break;
  case 1:
  case 2: return value * 3;
  default: value = -value;
  }
  switch (value & 1) {
  case 0: value += 1;
  case 1: value *= 2; break;
  }
  if (value > 4) goto test;
again:
  value += 3;
test:
  if (value < 9) goto again;
  return value;
}

kernel void integers(global int *out, global const item *items, global const packet *packets, global uint *tally) {
  const int id = get_global_id(0);
  struct nothing none;
  int count = 0, at = id;
  item own = {{id, 2}, 0.5f}, copy;
  const item fixed = {.f = 2, .a = {[2] = 7}};
  int ordered[2] = {next(&count), 0};
  copy = items[id];
  int total = sum(items[id]) + sum(items[id + 1]) + changed(own) + fixed.a[2] + fixed.a[0] + ordered[0];
  total += sum_after_change(copy, &copy);
  total += id > 3 && next(&count) + 1 > 2;
  total += count * (id ? 100 / id + 1 : 0);
  for (long step = 0; step < 4; ++step) total += clz(step) + classify(at + step);
  for (uint step = 0; step < 3; step++) total += step - 2 > 5;
  int row, column;
  for (row = 0; row < 4; row++)
    for (column = 0; column < 3; column++)
      if (column != id) total += row * 3 + column;
  struct { int a; union { char c; int i; } u; } mixed = {1, {2}}, zero = {0};
  int4 lanes = id;
  lanes.hi[0] = 5;
  total += mixed.u.c + zero.u.i + lanes.z;
  while (at-- > 9) {
    if (at & 1) continue;
    global const uchar *bytes = packets->bytes;
    total += bytes[at];
  }
  const int4 wide = (int4)(id, -id, 3, total) * (int4)(2, 3, -4, 1) / 3;
  const char4 narrow = convert_char4(wide & 63) ^ (char4)(1, 2, 3, 4);
  vstore4(wide + convert_int4(narrow) + vload4(1, (global const int *)items) % 8, id, out);
  out[100 + id] = wide.hi.x + wide.odd.y + mad24(id, -3, 5) + mul24(id, 7) + clamp(id, 3, 9) + min(id, 4)  + max(wide, 2).x;
  out[200 + id] = rotate(id - 7, id * 5) ^ popcount(-id) ^ clz(id) ^ abs(id - 9) ^ mul_hi(id - 8, 1 << 30) ^ bitselect(id, -id, 5);
  out[300 + id] = mul_hi((uint)-id, 77u) ^ rotate((uint)id, 31u);
  atomic_add(tally, id), atomic_sub(tally + 1, 3), atomic_or(tally + 2, 1 << id), atomic_inc(tally + 3);
  atomic_max(tally + 4, id), atomic_xor(tally + 5, id), atomic_dec(tally + 6), atomic_and(tally + 7, ~id);
  printf("%s\n", id > 7 ? "high" : "low");
}

kernel void floats(global float4 *out, global const float4 *in) {
  const size_t id = get_global_id(0);
  const float4 value = in[id];
  const float4 sine = sincos(value, out + 48 + id), cosine = cos(value);
  out[id] = mad(sine, cosine, value) + mix(value, in[id + 1], 0.25f) * 2.0f;
  out[id + 16] = fmin(value, 1.0f) + fmax(value.wzyx, value) + clamp(value, 0.5f, 1.0f) + dot(value, value.yyxx);
  out[id + 32] = native_divide(value, in[id + 2]) + native_sqrt(value) + half_recip(value);
}
