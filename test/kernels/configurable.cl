// Has a site for each rewrite whose meaning depends on the build options. It is well defined for all values of its
// inputs, and stores floating-point results as bit patterns.
#ifndef GAIN
#define GAIN 3
#endif
#ifdef WIDE
typedef ulong word;
#else
typedef uint word;
#endif
#ifdef SKIP_ODD
#define FILTER(i) if ((i) & 1) continue
#define VOLATILE volatile
#else
#define FILTER(i)
#define VOLATILE
#endif
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define VECTOR PASTE(T, WIDTH)
#define TAIL(v) ((v).hi)
#define SCALED_TAIL(v) (TAIL(v) * GAIN)
#define SQUARE(x) ((x) * (x))
#define REPEAT(i, n) for (uint i = 0; i < n; ++i)

typedef struct {
  word values[COUNT];
#ifdef WIDE
  uint extra;
#endif
} item;
typedef struct __attribute__((packed)) { uchar tag; uint payload[0]; } packet;
typedef struct { uint header[COUNT]; uchar bytes[0]; } message;
struct nothing {};

uint get_bits(float value) { return isnan(value) ? 0x7fc00000 : as_uint(value); }

word sum_item(item one, global item *other) {
#ifdef SKIP_ODD
  other->values[0] = 9;
#endif
  return one.values[0] + one.values[COUNT - 1];
}

kernel void integers(global ulong *out, global const uint *words, global const int *numbers, global uint *scratch) {
  const uint id = get_global_id(0);
  out += 16 * id;
  global item *items = (global item *)scratch + 2 * id;
  struct nothing none;
  word total = words[id], sums[COUNT] = {0};
  VOLATILE uint2 pair = vload2(id, words);
  item own = {{total, 2}};
  items[0] = items[1];
  items[1].values[0] = total;
  out[0] = sum_item(items[1], items + 1) + own.values[COUNT - 1] + sums[COUNT - 1];
  out[1] = (total + words[id + 1]) * (total >> 3);
  for (uint i = 0; i < LIMIT; ++i) {
    FILTER(i);
    total += i;
  }
  REPEAT(i, COUNT) total = SQUARE(total + i);
  switch (total) {
  case 0: total += 5; break;
  case 0xffffffff:
    total *= 3;
#ifndef SKIP_ODD
    break;
#endif
  default: total ^= 1;
  }
  out[2] = total;
#ifdef WIDE
  out[3] = sizeof none;
#endif
  const VECTOR lanes = (T)words[id + 2] + PASTE(convert_, VECTOR)(PASTE(vload, WIDTH)(id, words));
  out[4] = SCALED_TAIL(lanes * lanes).s1 + pair.yx.x + min((T)(total * total), lanes.s0);
  const int2 signed_pair = vload2(id, numbers), next = signed_pair + 1;
  out[5] = next.x > signed_pair.x;
  const int a = numbers[id], b = numbers[id + 1];
  out[6] = abs(a) ^ clz(a) ^ popcount(b) ^ rotate(a, b) ^ mul_hi(a, b) ^ max(a, b) ^ clamp(a, -3, 9) ^ bitselect(a, b, 5);
  out[7] = ((global const packet *)words)->payload[id] + ((global const message *)words)->bytes[id];
  if (id == 0) printf("%s\n", a > GAIN ? "high" : "low");
}

kernel void floats(global ulong *out, global const float *reals) {
  const uint id = get_global_id(0);
  out += 16 * id;
  const float a = reals[id], b = reals[id + 1];
  const float2 pair = vload2(id, reals);
  out[0] = get_bits(fmin(a, b));
  out[1] = get_bits(fmax(a, b));
  out[2] = get_bits(max(a, b));
  out[3] = get_bits(clamp(a, 0.0f, 1.0f));
  out[4] = get_bits(dot((float2)(a), (float2)(1)));
  out[5] = get_bits((pair * pair.yx).x);
  out[6] = get_bits(a * a - b * b);
  out[7] = get_bits((a + b) / GAIN);
}
