/* ccache takes the wrapper for the compiler, and cannot see which one is behind it. So this names
   that one in the preprocessed text, which ccache then has to go by: it does not take its short cut
   past the preprocessor where a file mentions __TIME__, or cannot be read. */
#line 1 REDZONE_COMPILER
#undef REDZONE_COMPILER
