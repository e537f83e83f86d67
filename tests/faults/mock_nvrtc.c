// An NVRTC of version MAJOR.MINOR whose image of any program is that version and the options.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int nvrtcVersion(int* major, int* minor) { return *major = MAJOR, *minor = MINOR, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 4, 0; }
int nvrtcGetSupportedArchs(int* known) { return memcpy(known, (int[]){75, 80, 89, 90}, 4 * sizeof(int)), 0; }
int nvrtcDestroyProgram(char** program) { return free(*program), 0; }
int nvrtcGetCUBINSize(char* program, size_t* size) { return *size = strlen(program) + 1, 0; }
int nvrtcGetCUBIN(char* program, char* image) { return strcpy(image, program), 0; }

int nvrtcCreateProgram(char** program, char* source, char* name, int count, char** headers, char** names) {
  return sprintf(*program = malloc(1024), "NVRTC %d.%d", MAJOR, MINOR), 0;
}

int nvrtcCompileProgram(char* program, int count, char** options) {
  for (int i = 0; i < count; i++) strcat(strcat(program, " "), options[i]);
  return 0;
}
