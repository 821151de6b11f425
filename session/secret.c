/* The action `type_secret`. The value goes to the keyboard and nowhere else. */
#include "session/run.h"

#include "desktop/guest/guest.h"
#include "identity/secret.h"
#include "identity/totp.h"

#include <sodium.h>

typedef struct {
    HdRun *run;
    HdSecret secret;
    bool is_watched; /* the guest can say which window has the keyboard */
    bool has_begun;  /* and then `window_id` is that window's, or 0 for none */
    uint32_t window_id;
} Typing;

static bool find_secret(HdRun *run, const HdAction *action, HdSecret *secret, GError **error) {
    HdSession *session = run->session;
    return hd_session_authorize(session, &run->turn->actor, HD_OPERATION_SECRET_TYPE, error) &&
           hd_secret_find(session->hub->options.identities, hd_desktop_owner_id(session->desktop),
                          action->text, secret, error);
}

bool hd_run_check_secrets(HdRun *run, GError **error) {
    for (guint i = 0; i < run->actions->len; i++) {
        const HdAction *action = run->actions->pdata[i];
        HdSecret secret;
        if (hd_action_has(action, HD_TRAIT_SECRET) && !find_secret(run, action, &secret, error)) {
            g_prefix_error(error, "actions[%u] (%s): ", i, hd_action_name(action));
            return false;
        }
    }
    return true;
}

static bool refuse_window(const Typing *typing, const HdWindow *focused, GError **error) {
    const HdSecret *secret = &typing->secret;
    /* A title may show what was typed, so it is not told once typing has begun. */
    if (typing->has_begun) {
        return hd_fail(error, HD_ERROR_WRONG_WINDOW,
                       "the window lost the keyboard or changed its title, so the rest was not "
                       "typed: focus it, empty the field and try again");
    }
    g_autofree char *actual = focused ? g_strdup_printf("\"%.256s\" (class \"%.80s\")",
                                                        focused->title, focused->class_name)
                                      : g_strdup("no window");
    return hd_fail(error, HD_ERROR_WRONG_WINDOW,
                   "the secret %s is only for the window \"%s\" (class \"%s\"), but %s has the "
                   "keyboard: focus the right one first",
                   secret->name, *secret->window ? secret->window : "*",
                   *secret->window_class ? secret->window_class : "*", actual);
}

/* The first call settles on a window, and the later ones hold to it. */
static HD_WAITS bool check_window(Typing *typing, GError **error) {
    if (!typing->is_watched) {
        return true;
    }
    g_autoptr(GArray) windows = hd_guest_windows(typing->run->use.machine, error);
    if (!windows) {
        return false;
    }
    const HdWindow *focused = NULL;
    for (guint i = 0; i < windows->len; i++) {
        const HdWindow *window = &g_array_index(windows, HdWindow, i);
        focused = window->focused ? window : focused;
    }
    uint32_t id = focused ? focused->id : 0;
    bool is_allowed =
        focused ? hd_secret_allows_window(&typing->secret, focused->title, focused->class_name)
                : !hd_secret_names_window(&typing->secret);
    if (!is_allowed || (typing->has_begun && id != typing->window_id)) {
        return refuse_window(typing, focused, error);
    }
    typing->has_begun = true;
    typing->window_id = id;
    return true;
}

/* The keyboard's and the guest's own errors may quote a character, so only their code is kept. */
static HD_WAITS bool send_step(Typing *typing, HdAction step, GError **error) {
    g_autoptr(GError) failure = NULL;
    step.kind = HD_ACTION_TYPE;
    step.text = step.text ? step.text : "";
    json_decref(hd_run_input(typing->run, &step, &failure));
    typing->run->typed = 0;
    return !failure || hd_fail(error, (HdErrorCode)failure->code,
                               "the guest did not take all of the secret: empty the field and try "
                               "again");
}

static bool check_keyboard(const Typing *typing, const char *text, GError **error) {
    const HdPerformer *performer = hd_desktop_performer(typing->run->session->desktop);
    HdAction action = {HD_ACTION_TYPE, .text = (char *)text};
    if (!hd_performer_check_one(performer, &action, typing->is_watched, NULL)) {
        return hd_fail(error, HD_ERROR_UNTYPABLE_TEXT,
                       "without the guest program, this desktop's keyboard layout cannot type the "
                       "secret %s: choose one that has all its characters",
                       typing->secret.name);
    }
    return !hd_performer_holds(performer, NULL) ||
           hd_fail(error, HD_ERROR_CONFLICT,
                   "a key or a button is held down, which would garble the secret: release it");
}

/* Each character is acknowledged before the focus is asked for again, so a window that takes the
 * keyboard meanwhile can get one of them at most. */
static HD_WAITS bool type_text(Typing *typing, const HdAction *action, const char *text,
                               GError **error) {
    bool ok =
        check_keyboard(typing, text, error) && hd_run_enter_field(typing->run, action, error) &&
        (!action->clear ||
         (check_window(typing, error) && send_step(typing, (HdAction){.clear = true}, error)));
    for (const char *next = text; ok && *next; next = g_utf8_next_char(next)) {
        char character[8] = "";
        g_utf8_strncpy(character, next, 1);
        ok = check_window(typing, error) && send_step(typing, (HdAction){.text = character}, error);
        sodium_memzero(character, sizeof character);
    }
    return ok &&
           (!action->press_enter || (check_window(typing, error) &&
                                     send_step(typing, (HdAction){.press_enter = true}, error)));
}

static HD_WAITS bool type_code(Typing *typing, const HdAction *action, const char *seed,
                               GError **error) {
    g_auto(HdTotp) totp = {0};
    if (!hd_totp_parse(seed, &totp, error)) {
        return false;
    }
    /* Waiting for the field could outlast a code. */
    if (!hd_run_enter_field(typing->run, action, error)) {
        return false;
    }
    for (int64_t wait_ms; (wait_ms = hd_totp_wait_ms(&totp, hd_clock_now_ms())) > 0;) {
        if (!hd_cancel_sleep_ms(&typing->run->turn->cancel, wait_ms, error)) {
            return false;
        }
    }
    HdTotpCode code = hd_totp_code(&totp, hd_clock_now_ms());
    HdAction in_field = {action->kind, .clear = action->clear, .press_enter = action->press_enter};
    return type_text(typing, &in_field, code.text, error);
}

HD_WAITS json_t *hd_run_type_secret(HdRun *run, const HdAction *action, GError **error) {
    Typing typing = {run, .is_watched = hd_guest_is_present(run->use.machine)};
    if (!find_secret(run, action, &typing.secret, error)) {
        return NULL;
    }
    if (!typing.is_watched && hd_secret_names_window(&typing.secret)) {
        hd_error_set(error, HD_ERROR_GUEST_UNAVAILABLE,
                     "the secret %s is only for one window, and without the guest program there is "
                     "no telling which has the keyboard",
                     typing.secret.name);
        return NULL;
    }
    g_autoptr(GBytes) value =
        hd_secret_open(run->session->hub->options.identities,
                       hd_desktop_owner_id(run->session->desktop), &typing.secret, error);
    return value && (typing.secret.kind == HD_SECRET_TOTP ? type_code : type_text)(
                        &typing, action, g_bytes_get_data(value, NULL), error)
               ? json_object()
               : NULL;
}
