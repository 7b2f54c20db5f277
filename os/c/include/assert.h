/* An assertion that fails is a fault of its task. */
#include <tussock.h>

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : tussock_panic("assertion failed: %s", #condition))
#endif
#define static_assert _Static_assert
