// Takes a MiB and gives it back, a second apart, so that its cgroup's usage moves at every sample.
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

int main(void) {
  for (;;) {
    void *memory = mmap(0, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) return perror("mmap"), 1;
    sleep(1);
    munmap(memory, MIB);
    sleep(1);
  }
}
