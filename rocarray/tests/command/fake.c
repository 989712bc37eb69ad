// Stands in for each of the vendors' libraries, as far as discovery goes. Variables script it:
//
//   FAKE_START    what hipInit and hsa_init do: "abort", "hang", or a status to return
//   FAKE_GPUS     the HIP devices' targets, joined by commas; gfx1036 is an APU
//   FAKE_CUDA     the status that cuInit returns
//   FAKE_SM       the NVIDIA GPU's architecture; 90 if unset
//   FAKE_DRIVER   the CUDA version that the driver serves; 12040 if unset
//
// Every function that is not here returns success, from a weak definition.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

static int number(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

static int start(void) {
    const char* script = variable("FAKE_START");
    if (!strcmp(script, "abort")) fputs("Assertion `agent != nullptr' failed.\n", stderr), abort();
    if (!strcmp(script, "hang")) sleep(100);
    return atoi(script);
}

// The target of a device, or null past the last.
static const char* gpu(int ordinal) {
    static char list[256];
    char* name = strtok(strncpy(list, variable("FAKE_GPUS"), 255), ",");
    while (name && ordinal-- > 0) name = strtok(NULL, ",");
    return name;
}

static int is_apu(int ordinal) { return !strcmp(gpu(ordinal), "gfx1036"); }

#define GIVE(type, value) return *(type*)out = (value), 0

int hipInit(unsigned flags) { return start(); }
const char* hipGetErrorName(int status) { return "hipErrorFake"; }
int hipGetDeviceCount(int* count) { for (*count = 0; gpu(*count);) ++*count; return 0; }
int hipDeviceGetName(char* name, int len, int ordinal) { return snprintf(name, len, "Fake \"%s\"", gpu(ordinal)), 0; }
int hipDeviceGetPCIBusId(char* id, int len, int ordinal) { return snprintf(id, len, "0000:%02x:00.0", 0xc0 + ordinal), 0; }
int hipDeviceTotalMem(void* out, int ordinal) { GIVE(size_t, 8ul << 30); }
int hipDeviceGetAttribute(void* out, int attribute, int ordinal) { GIVE(int, attribute == 16 ? is_apu(ordinal) : 1024); }
int hipGetDevicePropertiesR0600(char* properties, int ordinal) { return strcpy(properties + 1160, gpu(ordinal)), 0; }

static const char* const known[] = {"amdgcn-amd-amdhsa--gfx1030", "amdgcn-amd-amdhsa--gfx1036", "amdgcn-amd-amdhsa--gfx90a"};
int amd_comgr_get_isa_count(void* out) { GIVE(size_t, 3); }
int amd_comgr_get_isa_name(size_t index, void* out) { GIVE(const char*, known[index]); }

// Agent 0 is the CPU, and agent 1 + n is HIP's device n. An agent's pool and ISA share its number.
typedef int (*Visit)(uint64_t, void*);
int hsa_init(void) { return start(); }
int hsa_iterate_agents(Visit visit, void* data) {
    for (int agent = 0; agent == 0 || gpu(agent - 1); ++agent) visit(agent, data);
    return 0;
}
int hsa_agent_get_info(uint64_t agent, int attribute, void* out) {
    switch (attribute) {
        case 0: return strcpy(out, agent ? gpu(agent - 1) : "Fake CPU"), 0;
        case 6: GIVE(uint32_t, agent ? 32 : 0);
        case 17: GIVE(int, agent != 0);
        case 0xA002: GIVE(uint32_t, 12);
        case 0xA006: GIVE(uint32_t, (0xbf + agent) << 8);
        case 0xA009: return strcpy(out, "Fake product"), 0;
        default: return 0x1001;
    }
}
int hsa_agent_iterate_isas(uint64_t agent, Visit visit, void* data) { return agent ? visit(agent, data) : 0; }
int hsa_isa_get_info_alt(uint64_t isa, int attribute, void* out) {
    if (attribute == 0) GIVE(uint32_t, 20 + strlen(gpu(isa - 1)));
    return sprintf(out, "amdgcn-amd-amdhsa--%s", gpu(isa - 1)), 0;
}
int hsa_agent_iterate_caches(uint64_t agent, Visit visit, void* data) { return visit(agent, data), visit(agent, data); }
int hsa_cache_get_info(uint64_t cache, int attribute, void* out) {
    if (attribute == 2) GIVE(uint8_t, 1);
    GIVE(uint32_t, cache ? 16 : 32768);
}
int hsa_amd_agent_iterate_memory_pools(uint64_t agent, Visit visit, void* data) { return visit(agent, data); }
int hsa_amd_memory_pool_get_info(uint64_t pool, int attribute, void* out) {
    switch (attribute) {
        case 0: GIVE(int, 0);
        case 1: GIVE(uint32_t, pool ? 4 : 2);
        case 2: GIVE(size_t, 8ul << 30);
        case 5: GIVE(_Bool, 1);
        default: GIVE(size_t, 4096);
    }
}
int hsa_amd_agent_memory_pool_get_info(uint64_t agent, uint64_t pool, int attribute, void* out) {
    GIVE(int, agent == pool ? 1 : agent ? 2 : 0);
}

int cuInit(unsigned flags) { return atoi(variable("FAKE_CUDA")); }
int cuDriverGetVersion(void* out) { GIVE(int, number("FAKE_DRIVER", 12040)); }
int cuDeviceGetCount(void* out) { GIVE(int, 1); }
int cuDeviceGetName(char* name, int len, int device) { return snprintf(name, len, "Fake NVIDIA"), 0; }
int cuDeviceGetAttribute(void* out, int attribute, int device) {
    int sm = number("FAKE_SM", 90);
    GIVE(int, attribute == 75 ? sm / 10 : attribute == 76 ? sm % 10 : attribute == 18 ? 0 : 1024);
}

// The driver's linker makes no machine code: its "cubin" is the text that it was given.
static char* linked;
int cuLinkAddData_v2(void* state, int kind, const char* text) { return linked = strdup(text), kind == 1 ? 0 : 1; }
int cuLinkComplete(void* state, void** cubin, size_t* size) { return *cubin = linked, *size = strlen(linked), 0; }

// An NVRTC builds for the architectures that the macro lists.
#ifdef ARCHITECTURES
static const int architectures[] = {ARCHITECTURES};
int nvrtcGetNumSupportedArchs(void* out) { GIVE(int, sizeof architectures / sizeof(int)); }
int nvrtcGetSupportedArchs(int* out) { return memcpy(out, architectures, sizeof architectures), 0; }
#endif
