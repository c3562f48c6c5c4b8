// Function bodies that are equivalent to a built-in function, either exactly or within the error bound of the OpenCL
// specification. Floating-point `min`, `max`, `fmin`, `fmax`, `clamp`, `mix` and `native_powr` have no entry: PoCL,
// Mesa and Intel's runtime return different results for NaN, infinities or -0, so no body is equivalent on all three.
//
// Each entry starts with this line:
//
//   //// FAMILY VARIANT TYPES NAME[=TEXT]...
//
// TYPES constrains the type of the first parameter, or its pointee type: `any`, `int`, `float`, or `word` for a 32-bit
// integer scalar. The parameters are named a, b and c. The body is a template with these variables:
//
//   @R@          the return type
//   @U@          the unsigned type that corresponds to @R@
//   @N@          the number of vector components
//   @op@         the TEXT that follows the NAME of the built-in function
//   @component@  a component selector such as `.s3`; a line that contains it is repeated for each component
//   @i@          the index of that component
//   @E@          the pointee type of the pointer parameter
//   @P@          the type of the pointer parameter, with `element` instead of @E@
//// atomic 0 word atomic_add=add atomic_sub=sub atomic_or=or atomic_and=and atomic_xor=xor atom_add=add atom_sub=sub atom_or=or atom_and=and atom_xor=xor
return __sync_fetch_and_@op@(a, b);
//// atomic 0 word atomic_inc=add atomic_dec=sub atom_inc=add atom_dec=sub
return __sync_fetch_and_@op@(a, 1);
//// atomic 1 word atomic_add=+ atomic_sub=- atomic_or=| atomic_and=& atomic_xor=^
@R@ old = 0, seen;
while ((seen = atomic_cmpxchg(a, old, (@R@)((uint)old @op@ (uint)b))) != old) old = seen;
return old;
//// atomic 1 word atomic_inc=+ atomic_dec=-
@R@ old = 0, seen;
while ((seen = atomic_cmpxchg(a, old, (@R@)((uint)old @op@ 1u))) != old) old = seen;
return old;
//// atomic 1 word atomic_min=min(old,b) atomic_max=max(old,b) atomic_xchg=b
@R@ old = 0, seen;
while ((seen = atomic_cmpxchg(a, old, @op@)) != old) old = seen;
return old;
//// sincos 0 float sincos
*b = cos(a);
return sin(a);
//// vstore 0 any vstore
typedef @E@ __attribute__((may_alias)) element;
((@P@)c)[b * @N@ + @i@] = a@component@;
//// vload 0 any vload
typedef @E@ __attribute__((may_alias)) element;
@R@ r;
r@component@ = ((@P@)b)[a * @N@ + @i@];
return r;
//// native 0 float native_sin=sin native_cos=cos native_tan=tan native_exp=exp native_exp2=exp2 native_exp10=exp10 native_log=log native_log2=log2 native_log10=log10 native_sqrt=sqrt native_rsqrt=rsqrt half_sin=sin half_cos=cos half_exp=exp half_log=log half_sqrt=sqrt half_rsqrt=rsqrt
return @op@(a);
//// native 0 float native_divide half_divide
return a / b;
//// native 0 float native_recip half_recip
return 1.0f / a;
//// mad 0 float mad
return a * b + c;
//// mad 0 int mad24
return as_@R@(as_@U@(a) * as_@U@(b) + as_@U@(c));
//// mad 0 int mul24
return as_@R@(as_@U@(a) * as_@U@(b));
//// extreme 0 int min=b<a max=a<b
return @op@ ? (@R@)b : a;
//// clamp 0 int clamp
return min(max(a, b), c);
//// bits 0 int bitselect
return (a & ~c) | (b & c);
//// bits 0 word rotate
return (uint)a << (b & 31) | (uint)a >> (-(uint)b & 31);
//// bits 0 word popcount
@R@ r = 0;
for (uint rest = a; rest != 0; rest &= rest - 1) ++r;
return r;
//// bits 0 word clz
@R@ r = 32;
for (uint rest = a; rest != 0; rest >>= 1) --r;
return r;
//// bits 0 word abs
return a < 0 ? 0u - (uint)a : (uint)a;
//// bits 0 word mul_hi
return (@R@)((ulong)a * (ulong)b >> 32);
//// dot 0 float dot
@R@ r = -0.0f;
r += a@component@ * b@component@;
return r;
