#include "base/cpu.h"

#include <stdlib.h>
#include <string.h>

#if CPU_X86 && __has_include(<sys/platform/x86.h>)
// The C library has asked already, and asking again traps in a virtual machine.
#include <sys/platform/x86.h>
#define CPU_SUPPORTS_AVX2 \
    (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(PCLMULQDQ))
#else
#define CPU_SUPPORTS_AVX2 false
#endif

bool cpu_avx2_enabled;

__attribute__((constructor)) static void detect_cpu(void) {
    const char *setting = getenv("ESQLAKE_SIMD");
    cpu_avx2_enabled = CPU_SUPPORTS_AVX2 && !(setting && strcmp(setting, "off") == 0);
}
