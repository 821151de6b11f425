#include "desktop/hardware/cpu.h"

#include "desktop/hardware/cpu_probe.h"

typedef struct {
    const char *vendor;
    const char *model;
    const char *const *mitigations;
} Choice;

static const char *const amd_mitigations[] = {"ibpb",     "ibrs",      "amd-stibp",
                                              "amd-ssbd", "virt-ssbd", NULL};
static const char *const intel_mitigations[] = {"spec-ctrl", "stibp", "ssbd", "md-clear", NULL};

/* KVM shows the guest the host's vendor, and programs misread another vendor's model numbers. Each
 * is an early model with AVX2, not "host", so that a state survives a move to a newer processor.
 * The last serves all other vendors. */
static const Choice choices[] = {
    {"AuthenticAMD", "EPYC-v1", amd_mitigations},
    {"HygonGenuine", "Dhyana-v1", amd_mitigations},
    {NULL, "Broadwell-v2", intel_mitigations},
};

static const char *vendor_of(const HdHostCpu *host) {
    const char *vendor = json_string_value(json_object_get(host->features, "vendor"));
    return vendor ? vendor : "";
}

static const Choice *choice_for(const HdHostCpu *host) {
    const Choice *choice = choices;
    while (choice->vendor && !g_str_equal(choice->vendor, vendor_of(host))) {
        choice++;
    }
    return choice;
}

static bool offers(const HdHostCpu *host, const char *mitigation) {
    return g_strv_contains(choice_for(host)->mitigations, mitigation) &&
           json_is_true(json_object_get(host->features, mitigation));
}

static void add_once(GPtrArray *names, const char *name) {
    if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
        g_ptr_array_add(names, (char *)name);
    }
}

/* The features of `model` that the host lacks, borrowed. NULL if there is no such model, or if it
 * changes with the host, as "host" and "max" do. */
static GPtrArray *list_lacking(const HdHostCpu *host, const char *model) {
    size_t i;
    const json_t *item;
    json_array_foreach (host->models, i, item) {
        if (g_strcmp0(json_string_value(json_object_get(item, "name")), model) == 0 &&
            json_is_true(json_object_get(item, "migration-safe"))) {
            const json_t *names = json_object_get(item, "unavailable-features");
            GPtrArray *lacking = g_ptr_array_new_null_terminated(1, NULL, TRUE);
            for (size_t n = 0; n < json_array_size(names); n++) {
                add_once(lacking, json_string_value(json_array_get(names, n)));
            }
            return lacking;
        }
    }
    return NULL;
}

static char *join(const GPtrArray *names) {
    return g_strjoinv(", ", (char **)names->pdata);
}

static void add_feature(GString *features, const char *name, const char *value) {
    g_string_append_printf(features, "%s%s=%s", features->len ? "," : "", name, value);
}

bool hd_cpu_fit_to(const HdHostCpu *host, HdAccel accel, HdCpu *cpu, GError **error) {
    const Choice *choice = choice_for(host);
    if (!cpu->is_named) {
        g_strlcpy(cpu->model, choice->model, sizeof cpu->model);
    }
    g_autoptr(GPtrArray) lacking = list_lacking(host, cpu->model);
    if (!lacking) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "QEMU has no fixed CPU model '%s': `qemu-system-x86_64 -cpu help` lists the "
                       "models, of which host and max cannot be saved",
                       cpu->model);
    }
    if (accel == HD_ACCEL_TCG) {
        return true;
    }
    if (cpu->is_named && lacking->len > 0) {
        g_autofree char *names = join(lacking);
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "this host cannot run the CPU model %s, as its processor lacks %s: name an "
                       "older model, or none",
                       cpu->model, names);
    }
    g_autoptr(GString) features = g_string_new(NULL);
    for (guint i = 0; i < lacking->len; i++) {
        add_feature(features, lacking->pdata[i], "off");
    }
    for (const char *const *name = choice->mitigations; !cpu->is_named && *name; name++) {
        if (offers(host, *name)) {
            add_feature(features, *name, "on");
        }
    }
    g_strlcpy(cpu->vendor, vendor_of(host), sizeof cpu->vendor);
    return g_strlcpy(cpu->features, features->str, sizeof cpu->features) < sizeof cpu->features ||
           hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "this host's processor lacks most of %s: name an older CPU model", cpu->model);
}

bool hd_cpu_check_on(const HdHostCpu *host, const HdCpu *cpu, GError **error) {
    if (!g_str_equal(cpu->vendor, vendor_of(host))) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "it was saved on a processor of the vendor %s, and this host's is of %s",
                       cpu->vendor, vendor_of(host));
    }
    g_autoptr(GPtrArray) lacking = list_lacking(host, cpu->model);
    if (!lacking) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "it was saved with the CPU model %s, which this QEMU does not have",
                       cpu->model);
    }
    g_auto(GStrv) features = g_strsplit(cpu->features, ",", 0);
    for (char **feature = features; *feature; feature++) {
        bool is_on = g_str_has_suffix(*feature, "=on");
        (*feature)[strcspn(*feature, "=")] = '\0';
        guint index;
        if (is_on && !offers(host, *feature)) {
            add_once(lacking, *feature);
        } else if (!is_on &&
                   g_ptr_array_find_with_equal_func(lacking, *feature, g_str_equal, &index)) {
            g_ptr_array_remove_index(lacking, index);
        }
    }
    g_autofree char *names = join(lacking);
    return lacking->len == 0 ||
           hd_fail(error, HD_ERROR_INCOMPATIBLE,
                   "it was saved on a processor with %s, which this host's lacks", names);
}

json_t *hd_cpu_describe_host(const HdHostCpu *host) {
    json_t *models = json_object(), *offered = json_array();
    for (size_t i = 0; i < json_array_size(host->models); i++) {
        const char *model =
            json_string_value(json_object_get(json_array_get(host->models, i), "name"));
        g_autoptr(GPtrArray) lacking = list_lacking(host, model);
        json_t *off = lacking ? json_array() : NULL;
        for (guint n = 0; lacking && n < lacking->len; n++) {
            json_array_append_new(off, json_sprintf("%s=off", (char *)lacking->pdata[n]));
        }
        json_object_set_new(models, model, off);
    }
    for (const char *const *name = choice_for(host)->mitigations; *name; name++) {
        if (offers(host, *name)) {
            json_array_append_new(offered, json_sprintf("%s=on", *name));
        }
    }
    return json_pack("{s:s, s:o, s:o}", "vendor", vendor_of(host), "models", models, "offers",
                     offered);
}

HD_WAITS json_t *hd_cpu_describe(HdAccel accel, GError **error) {
    const HdHostCpu *host = accel == HD_ACCEL_KVM ? hd_cpu_probe(accel, error) : NULL;
    if (accel == HD_ACCEL_KVM && !host) {
        return NULL;
    }
    json_t *description = host ? hd_cpu_describe_host(host) : json_object();
    json_object_set_new(description, "accel", json_string(hd_accel_name(accel)));
    json_object_set_new(description, "devices_version", json_integer(HD_DEVICES_VERSION));
    return description;
}

HD_WAITS bool hd_cpu_fit(HdHardware *hardware, GError **error) {
    if (hardware->accel == HD_ACCEL_TCG && !hardware->cpu.is_named) {
        return true;
    }
    const HdHostCpu *host = hd_cpu_probe(hardware->accel, error);
    return host && hd_cpu_fit_to(host, hardware->accel, &hardware->cpu, error);
}

HD_WAITS bool hd_cpu_check(const HdHardware *hardware, GError **error) {
    if (hardware->accel == HD_ACCEL_TCG || hardware->devices_version < 2) {
        return true;
    }
    const HdHostCpu *host = hd_cpu_probe(hardware->accel, error);
    return host && hd_cpu_check_on(host, &hardware->cpu, error);
}
