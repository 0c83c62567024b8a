/* What depends on the compiler and the processor. Every line has a plain fallback. */
#include <stdlib.h>

/* The return type of a hot loop. It is compiled, with all that it calls, for each width of vector, and the loader picks
   the widest that the processor has. So one build runs on any x86-64 machine. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(ITREE_PLAIN)
#define VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
#else
#define VECTORISED void
#endif

#if defined(__GNUC__)
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) ((void) 0)
#endif
