// Kernels whose results may differ between two conforming devices. Each starts with a line that has its name and its
// flags, and a line `OUTCOME: TEXT` with the expected outcome of `clreduce check`:
//   pass, inconclusive  that kind is printed, with an explanation that contains TEXT
//   undefined           the input is rejected, with a description of the undefined behaviour that contains TEXT
//   unspecified         the outputs are equal, or those that differ are excluded because they depend on TEXT
// Code without a kernel is the body of this one:
//   kernel void k(global const float *a, global const int *m, global int *o, global float *f, global int *c, int n)
// `i` is the global ID, `c` is zero-initialized, and `n` is 16.

//// atomic-counter --global 1024 --local 16
// unspecified: the order of work-items
o[i] = atomic_inc(c);
//// atomic-counter-parity --global 1023 --local 3
// unspecified: the order of work-items
o[i] = atomic_inc(c) & 1;
//// first-work-item-writes --global 1024 --local 16
// unspecified: the order of work-items
if (atomic_inc(c) == 0) o[i] = -1;
//// counter-added-to-own-value --global 1024 --local 16
// unspecified: the order of work-items
o[i] = i * 10 + (atomic_inc(c) == 700);
//// last-exchange --global 1024 --local 16
// unspecified: the order of work-items
atomic_xchg(c, (int)i);
//// first-swap --global 1024 --local 16
// unspecified: the order of work-items
atomic_cmpxchg(c, 0, (int)i + 1);
//// running-maximum --global 1024 --local 16
// unspecified: the order of work-items
o[i] = atomic_max(c, m[i] * 64 + (int)(i & 63));
//// difference-of-two-increments --global 4096 --local 16
// unspecified: the order of work-items
int first = atomic_inc(c); o[i] = atomic_inc(c) - first;
//// compaction --global 1024 --local 32
// unspecified: the order of work-items
if (m[i] > 7) o[atomic_inc(c)] = i;
//// order-of-groups --global 1024 --local 4
// unspecified: the order of work-items
if (get_local_id(0) == 0) o[get_group_id(0)] = atomic_add(c, 3);
//// atomic-counter-in-two-dimensions --global 32,32 --local 4,4
// unspecified: the order of work-items
o[get_global_id(1) * 32 + i] = atomic_dec(c);
//// printed-atomic-counter --global 256 --local 4
// unspecified: the order of work-items
printf("%d got %d\n", (int)i, atomic_inc(c));
//// float-sum-by-swaps --global 256 --local 4
// unspecified: the order of work-items
int seen = 0, old; do { old = seen; seen = atomic_cmpxchg(c, old, as_int(as_float(old) + a[i] * 0.37f)); } while (seen != old);
//// group-id --global 64 --local 0
// unspecified: the local size
o[i] = get_group_id(0);
//// group-count --global 96 --local 0
// unspecified: the local size
if (i == 0) o[0] = get_num_groups(0);
//// first-local-id --global 240 --local 0
// unspecified: the local size
if (get_local_id(0) == 0) o[i] = -7;
//// local-height --global 16,16 --local 0
// unspecified: the local size
o[get_global_id(1) * 16 + i] = get_local_size(1);
//// tile-too-small --global 256 --local 0
// undefined: Invalid write
local int tile[4]; tile[get_local_id(0)] = m[i]; barrier(CLK_LOCAL_MEM_FENCE); o[i] = tile[0];
//// low-address-bits
// inconclusive: on addresses
o[i] = (int)(size_t)(m + i);
//// page-offset
// inconclusive: on addresses
o[i] = (uintptr_t)a % 4096;
//// private-address
// inconclusive: on addresses
int own = i; o[i] = (ulong)&own >> 8;
//// local-address
// inconclusive: on addresses
local int shared[16]; o[i] = (ulong)shared >> 40;
//// distance-of-buffers
// undefined: subtracted
o[i] = m - (global const int *)o;
//// order-of-buffers
// unspecified: addresses
o[i] = (ulong)m < (ulong)o ? 3 : 4;
//// address-through-a-union
// inconclusive: union
union { global const int *p; ulong bits; } u; u.p = m; o[i] = u.bits >> 12;
//// printed-address --global 1
// inconclusive: on addresses
printf("%p\n", o);
//// fused-residue
// unspecified: rounding
float x = a[i] * 1.1f; f[i] = (x * x - x * x * 1.0000001f) * 1e7f;
//// residue-of-equal-products --global 1
// unspecified: rounding
float x = a[0] * 0.3f, y = a[0] * 0.3f; f[0] = x * x - y * y;
//// bits-of-a-sine --global 1024
// unspecified: rounding
o[i] = as_int(sin(i * 0.731f));
//// last-bit-of-an-exponential --global 1024
// unspecified: rounding
o[i] = as_int(exp(i * 0.0137f)) & 1;
//// truncated-power --global 64
// unspecified: rounding
o[i] = (int)pow(10.0f, (float)(i % 8));
//// branch-on-an-identity --global 1024
// unspecified: rounding
float s = sin(i * 0.1f), t = cos(i * 0.1f); f[i] = s * s + t * t == 1.0f ? 5.0f : -5.0f;
//// logistic-map --global 64
// unspecified: rounding
float x = 0.1f + i * 0.01f; for (int j = 0; j < 100; j++) x = 3.99f * x - 3.99f * x * x; f[i] = x;
//// escape-time --global 256
// unspecified: rounding
float x = 0, y = 0, u = -0.75f + i * 1e-4f; int j = 0;
while (j < 300 && x * x + y * y < 4) { float t = x * x - y * y + u; y = 2 * x * y + 0.1f; x = t; j++; } o[i] = j;
//// native-large-argument --global 256
// unspecified: rounding
f[i] = native_sin(1e5f + i * 977.0f);
//// native-outside-its-domain
// unspecified: rounding
f[i] = native_log(-a[i]) + native_powr(a[i], 0.5f);
//// mad-cancels --global 256
// unspecified: rounding
float x = 1.0f + i * 0.0013f; f[i] = mad(x, x, -(x * x)) * 1e8f;
//// dot-cancels --global 256
// unspecified: rounding
float4 v = (float4)(i * 1.1f, 1e4f, -1e4f, 0.3f); f[i] = dot(v, (float4)(1.7f, 1.0001f, 1.0001f, 3.0f)) - i * 1.87f;
//// denormal
// unspecified: rounding
f[i] = (a[i] * 1e-30f * 1e-10f) * 1e30f * 1e10f;
//// sign-of-a-nan
// unspecified: rounding
o[i] = as_int((a[i] - a[i]) / (a[i] - a[i]));
//// sign-of-the-smaller-zero
// unspecified: rounding
float zero = a[i] - a[i]; f[i] = 1 / fmin(zero, -zero);
//// reassociation --options=-cl-fast-relaxed-math
// unspecified: rounding
f[i] = (a[i] + 1e8f) - 1e8f;
//// nan-under-finite-math --options=-cl-finite-math-only
// undefined: NaN
o[i] = isnan(sqrt(-a[i]));
//// vector-conversion
// undefined: conversion
vstore4(convert_int4((float4)(a[i] * 1e20f)), i, o);
//// conversion-rounded-up
// undefined: conversion
o[i] = convert_uchar_rtp(255.5f + a[i] * 0.01f);
//// negative-to-unsigned
// undefined: conversion
o[i] = (uint)(-a[i] - 1);
//// update-out-of-range
// undefined: conversion
int j = i; o[j++] += a[i] * 1e20f;
//// constant-out-of-range
// undefined: conversion
o[i] = (int)1e20f;
//// overflow-behind-a-side-effect
// undefined: signed overflow
int j = i; o[i] = INT_MAX; o[j++] += n; o[i] = o[i] > 0;
//// written-component-out-of-range
// undefined: vector
int4 v = 0; v[n - 12] = 9; o[i] = v.x + v.y + v.z + v.w;
//// fourth-component-by-reinterpretation
// undefined: fourth component
int3 v = (int3)(1, 2, m[i]); o[i] = as_int4(v).w;
//// fourth-component-by-swizzle
// undefined: fourth component
int3 v = vload3(i, m); o[i] = v.odd.y;
//// fourth-component-by-store
// inconclusive: as_TYPE
((global int3 *)o)[i] = (int3)(m[i], 2, 3);
//// punned-float
// inconclusive: as_TYPE
float x = a[i]; *(int *)&x = 0; f[i] = x;
//// punned-through-void
// inconclusive: as_TYPE
void store(global int *p, global void *q) { global float *r = q; *p = 1; *r = 2; p[1] = *p; }
kernel void k(global int *o) { store(o + 2 * get_global_id(0), o + 2 * get_global_id(0)); }
//// restricted-local
// inconclusive: restrict pointer
global int *restrict p = o + i; global int *restrict q = o + i + (n - 16); *p = 1; *q = 2; c[i] = *p;
//// restricted-overlap
// inconclusive: restrict pointer
__attribute__((noinline)) void shift(global int *restrict to, global const int *restrict from) { for (int j = 0; j < 8; j++) to[j] = from[j]; }
kernel void k(global int *o) { shift(o + 16 * get_global_id(0) + 1, o + 16 * get_global_id(0)); }
//// wide-mul24
// undefined: mul24
o[i] = mul24(m[i] + 0x1234567, 77);
//// clamp-with-reversed-bounds
// undefined: clamp
o[i] = clamp(m[i], 9, 3);
//// smoothstep-with-equal-edges
// undefined: smoothstep
f[i] = smoothstep(a[i], a[i], a[i]);
//// exponent-of-zero
// undefined: ilogb
o[i] = ilogb(a[i] - a[i]);
//// minimum-of-a-nan
// undefined: NaN
f[i] = min(sqrt(-a[i]), 1.0f);
//// read-outside-an-image
// undefined: image
kernel void k(read_only image2d_t in, global float4 *f) { f[get_global_id(0)] = read_imagef(in, (int2)(get_global_id(0) + 9, 0)); }
//// linear-filter
// inconclusive: cannot be checked
constant sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
kernel void k(read_only image2d_t in, global int4 *o) { o[get_global_id(0)] = as_int4(read_imagef(in, s, (float2)(get_global_id(0) * 0.173f, 0.31f))); }
//// scalars-for-vectors
// pass: agrees with Oclgrind.
kernel void k(global int4 *o, global float4 *f) {
  const int id = get_global_id(0);
  const int4 w = (int4)(id, -id, 3, id);
  const float4 v = f[id];
  o[id] = max(w, 2) + 3 * min(w, 2) + 5 * clamp(w, -2, 2) + convert_int4(max(convert_uchar4(w & 63), (uchar)7));
  f[id] = max(v, 1.0f) + min(v, 1.0f) + fmax(v, 0.5f) + fmin(v, 0.5f) + clamp(v, 0.5f, 1.0f) + mix(v, v.wzyx, 0.25f) +
          step(1.0625f, v) + smoothstep(0.0f, 4.0f, v) + ldexp(v, 2);
}
