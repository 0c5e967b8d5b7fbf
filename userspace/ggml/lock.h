/* SPDX-License-Identifier: MIT */
/* One lock guards all of the back end's state. Each call from ggml that needs it takes it. */
#ifndef GGML_SALVO_LOCK_H
#define GGML_SALVO_LOCK_H

void backend_lock(void);
void backend_unlock(void);

#endif
