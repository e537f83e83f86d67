// What the C tests share. A failed check ends the program.
#ifndef TRIBATCH_TESTS_SUPPORT_H
#define TRIBATCH_TESTS_SUPPORT_H

#include <cuda_runtime.h>
#include <stdbool.h>
#include <tribatch.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define CUDA(call) CHECK((call) == cudaSuccess)
#define OK(call) CHECK((call) == TRIBATCH_SUCCESS)
// The call must return this code, with a message that has these words.
#define FAILS(call, code, words) CHECK((call) == (code) && message_has(words))
#define REFUSED(call, words) FAILS(call, TRIBATCH_INVALID_ARGUMENT, words)

void check(bool holds, const char* text, const char* file, int line);
bool message_has(const char* words);

// A stream that the default one does not wait for. Without a GPU, it ends the program as skipped.
cudaStream_t side_stream_or_skip(void);
// The copy has finished when it returns.
void* upload(const void* values, size_t bytes);
// It waits for that stream alone.
void download(void* values, const void* array, size_t bytes, cudaStream_t stream);

// Keeps a stream busy for a while, and then copies. Work that is not ordered after it will see the old values.
void copy_late(void* to, const void* from, size_t bytes, cudaStream_t stream);
// False if the host has waited for that stream since. The emulator does its work at once, so there it is always true.
bool has_not_waited(void);

#endif
