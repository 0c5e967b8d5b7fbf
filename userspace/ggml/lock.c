// SPDX-License-Identifier: MIT
#include "lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void backend_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void backend_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}
