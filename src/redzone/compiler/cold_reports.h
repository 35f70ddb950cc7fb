/* Included in everything that clang compiles. Where a refused access can go on, clang takes the
 * refusal of 8 or 16 bytes for as likely as not, and spills registers around every such check.
 * It uses these declarations if the file has them already. */
#if __has_feature(address_sanitizer) && !defined(__ASSEMBLER__) && !defined(__REDZONE_COLD_REPORTS)
#pragma clang system_header
#define __REDZONE_COLD_REPORTS

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((__cold__)) void __asan_report_load8_noabort(unsigned long);
__attribute__((__cold__)) void __asan_report_load16_noabort(unsigned long);
__attribute__((__cold__)) void __asan_report_store8_noabort(unsigned long);
__attribute__((__cold__)) void __asan_report_store16_noabort(unsigned long);

/* Unused declarations would be gone before the checks are added. */
__attribute__((__used__, __no_sanitize__("address"))) static void (*const __redzone_reports[])(
    unsigned long) = {__asan_report_load8_noabort, __asan_report_load16_noabort,
                      __asan_report_store8_noabort, __asan_report_store16_noabort};

#ifdef __cplusplus
}
#endif
#endif
