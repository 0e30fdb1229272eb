#ifndef THREADS_H
#define THREADS_H

/* Runs tasks 0 to count - 1 and waits for them. `threads` <= 0 means every core. */
void threads_run(int threads, int count, void (*task)(void *shared, int index), void *shared);

#endif
