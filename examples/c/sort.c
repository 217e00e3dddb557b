/* Sorts an array on the CPU, with the position that each key came from.
 *
 *   cc -std=c99 sort.c $(pkg-config --cflags --libs ordina) */
#include <ordina.h>
#include <stdio.h>

int main(void) {
  float keys[] = {2.5f, -1.0f, 7.0f, 2.5f};
  int32_t positions[4];
  int64_t len = 4;
  DLTensor key_tensor = {.data = keys, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = &len};
  DLTensor position_tensor = {
      .data = positions, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLInt, 32, 1}, .shape = &len};
  ordina_sort_options options = {.size = sizeof options, .descending = true};

  if (ordina_sort(&key_tensor, 0, &key_tensor, &position_tensor, &options, NULL) != ORDINA_OK) {
    fprintf(stderr, "%s\n", ordina_last_error());
    return 1;
  }
  printf("Ordina %s:", ordina_version());
  for (int i = 0; i < len; i++)
    printf(" %g from %d;", keys[i], positions[i]);
  printf("\n");
  return 0;
}
