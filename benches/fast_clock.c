// Runs a program whose time of day goes faster: fast_clock FACTOR PROGRAM [ARGUMENT...]
// Its sleeps and timeouts stay real. libfaketime can't do this to a static binary, so this traces it. For x86-64.
#define _GNU_SOURCE
#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void stop_at_each_look_at_the_clock(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CLOCK_REALTIME, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
    perror("seccomp");
    exit(1);
  }
}

static long word_at(pid_t pid, long address) { return ptrace(PTRACE_PEEKDATA, pid, address, 0); }

// With the vDSO, the program would read the clock without a system call.
static void hide_the_vdso(pid_t pid) {
  struct user_regs_struct registers;
  ptrace(PTRACE_GETREGS, pid, 0, &registers);
  // The stack holds the count of arguments, the arguments, the environment, and then the auxiliary vector.
  long at = registers.rsp + 8 * (word_at(pid, registers.rsp) + 2);
  while (word_at(pid, at)) at += 8;
  for (at += 8; word_at(pid, at) != AT_NULL; at += 16)
    if (word_at(pid, at) == AT_SYSINFO_EHDR) ptrace(PTRACE_POKEDATA, pid, at, AT_IGNORE);
}

static void answer(pid_t thread, long nanoseconds) {
  struct user_regs_struct registers;
  ptrace(PTRACE_GETREGS, thread, 0, &registers);
  ptrace(PTRACE_POKEDATA, thread, registers.rsi, nanoseconds / 1000000000);
  ptrace(PTRACE_POKEDATA, thread, registers.rsi + 8, nanoseconds % 1000000000);
  // Skips the call, and has it succeed.
  registers.orig_rax = -1;
  registers.rax = 0;
  ptrace(PTRACE_SETREGS, thread, 0, &registers);
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc < 3) return fputs("fast_clock FACTOR PROGRAM [ARGUMENT...]\n", stderr), 2;
  long factor = atol(argv[1]), start = now();
  pid_t program = fork();
  if (program == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    stop_at_each_look_at_the_clock();
    execv(argv[2], argv + 2);
    return perror(argv[2]), 1;
  }
  int status;
  waitpid(program, &status, 0);
  hide_the_vdso(program);
  ptrace(PTRACE_SETOPTIONS, program, 0, PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
  ptrace(PTRACE_CONT, program, 0, 0);
  for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) continue;
    if (status >> 16 == PTRACE_EVENT_SECCOMP) answer(thread, start + (now() - start) * factor);
    // These two come from the tracing.
    int signal = WSTOPSIG(status);
    ptrace(PTRACE_CONT, thread, 0, signal == SIGTRAP || signal == SIGSTOP ? 0 : signal);
  }
}
