# SPDX-License-Identifier: MIT
# The back end is built for one ggml at a time, so scripts/llama/build sets GGML_KEY and GGML_FLAGS.

GGML_MODULE := $(BUILD)/lib/salvo/libggml-salvo.so

ifdef GGML_KEY
GGML_DIR := $(BUILD)/ggml/$(GGML_KEY)
GGML_OBJECTS := $(patsubst userspace/ggml/%.c,$(GGML_DIR)/%.o,$(wildcard userspace/ggml/*.c))

$(GGML_DIR)/%.o: SEARCH_PATHS := $(PUBLIC)
$(GGML_DIR)/%.o: MAY_INCLUDE := userspace/ggml $(PUBLIC)
$(GGML_DIR)/rows.o: OBJECT_CFLAGS := -O3 -ffp-contract=fast

# ggml's tables fix the parameters of most functions.
$(GGML_DIR)/%.o: userspace/ggml/%.c
	$(CC) -D_GNU_SOURCE $(GGML_FLAGS) $(INCLUDES) -isystem $(GGML_DIR)/include $(CPPFLAGS) \
		$(SALVO_CFLAGS) -Wno-unused-parameter $(CFLAGS) $(OBJECT_CFLAGS) -MMD -MP -c -o $@ $<
	@$(CHECK_INCLUDES)

# ggml's own functions come from the program that loads it.
$(BUILD)/lib/salvo/libggml-salvo-$(GGML_KEY).so: $(GGML_OBJECTS) $(BUILD)/lib/libsalvo.so \
						 $(BUILD)/lib/libsalvo.so.0
	$(LINK) -shared -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/..' -lsalvo -lm -pthread

-include $(GGML_OBJECTS:.o=.d)
endif

.PHONY: ggml install-ggml chat
ggml: ## Build the back end for llama.cpp; GGML_SRC=DIR names your own llama.cpp or ggml
	scripts/install-deps build $(if $(GGML_SRC),,llama)
	+module=$$(BUILD=$(BUILD) scripts/llama/build "$(GGML_SRC)") && ln -sfr "$$module" $(GGML_MODULE)
	@echo "export GGML_BACKEND_PATH=$(abspath $(GGML_MODULE))"

install-ggml: ## Install the back end that make ggml built
	install -Dm644 $(GGML_MODULE) $(DESTDIR)$(LIBDIR)/salvo/libggml-salvo.so

# A prompt is text: make must not expand the dollars in it.
chat: override export PROMPT := $(value PROMPT)
chat: ## Chat with a model; takes MODEL=NAME, PROMPT=TEXT, PLACEMENT=token and SERVE=1
	@scripts/llama/chat $(ARGS)
