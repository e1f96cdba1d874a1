// The reader of yyjson, whose source comes with a build requirement. Its macros stay in this unit.
#define YYJSON_DISABLE_WRITER 1
#define YYJSON_DISABLE_UTILS 1
#define YYJSON_DISABLE_NON_STANDARD 1
#define YYJSON_DISABLE_FAST_FP_CONV 1  // Numbers stay as they are written.

#include <yyjson.c>
