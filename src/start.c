/* Before `main`, Rust asks where the stack ends, so that it can name an overflow in a message. glibc answers by
 * parsing /proc/self/maps, which is 6% of a hook call. Refused here, Rust goes without the message; the kernel
 * still ends a process whose stack overflows. */

#include <errno.h>

__attribute__((visibility("hidden"))) int pthread_getattr_np(unsigned long thread, void *attributes) {
    return ENOSYS;
}
