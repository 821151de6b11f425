#include "flows/draft.h"
#include "flows/elements.h"
#include "flows/flow.h"
#include "tests/unit/unit.h"

/* JSON, written with single quotes. */
static json_t *parse(const char *text) {
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(json, 0, NULL);
    assert_non_null(value);
    return value;
}

#define CLICK(element) "{'action':'left_click','coordinate':[5,5],'element':" element "}"
#define NAME "{'role':'textbox','label':'Name'}"
#define TYPE(text) "{'action':'type','text':'" text "'}"
#define ERASE(count) "{'action':'key','text':'BackSpace','repeat':" #count "}"

static char *draft_of(const char *actions_text, const char *values_text) {
    g_autoptr(json_t) actions = parse(actions_text);
    g_autoptr(json_t) values = parse(values_text);
    g_autoptr(json_t) steps = json_array();
    for (size_t i = 0; i < json_array_size(actions); i++) {
        json_t *action = json_array_get(actions, i);
        json_array_append_new(steps, json_pack("{s:O, s:{s:O*}, s:{s:i, s:i}}", "action", action,
                                               "details", "element", hd_json_get(action, "element"),
                                               "screen", "width", 640, "height", 400));
        json_object_del(action, "element");
    }
    return hd_flow_draft("erp", steps, values, NULL);
}

static void steps_get_selectors_and_placeholders(void **state) {
    static const struct {
        const char *actions, *values, *row;
    } cases[] = {
        {"[" CLICK(NAME) "," TYPE("Acx") "," ERASE(1) "," TYPE("me") "]", "{'Name':'Acme'}",
         "{action: type, text: \"{{Name}}\", element: {role: textbox, label: Name}}\n"},
        {"[" CLICK(NAME) "," TYPE("é") "," ERASE(1) "]", "{}",
         "{action: click_element, role: textbox, label: Name}\n"},
        {"[" TYPE("a") "," ERASE(2) "]", "{}",
         "{action: type, text: a}  # the same for every row\n"
         "  - {action: key, text: BackSpace, repeat: 2}\n"},
        {"[" CLICK("{'role':'button','name':'Add','occurrence':2}") "]", "{}",
         "{action: click_element, role: button, name: Add, occurrence: 2}\n"},
        {"[" CLICK("{'role':'option','name':'Euro'}") "]", "{'Money':'Euro'}",
         "{action: click_element, role: option, name: \"{{Money}}\"}\n"},
        {"[" CLICK("null") "]", "{}", "{action: left_click, coordinate: [5,5]}\n"},
        {"[" TYPE("1 12 1.5 1\\n") "]", "{'A':'1','B':'1','C':'1.5'}",
         "{action: type, text: \"{{A}} 12 {{C}} {{B}}\\n\"}\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = draft_of(cases[i].actions, cases[i].values);
        assert_string_equal(strstr(yaml, "  - ") + 4, cases[i].row);
    }
}

static void a_draft_types_what_was_typed(void **state) {
    g_autofree char *yaml =
        draft_of("[" TYPE("{{{7} {{A}} \\\"\\\\ #: \\u2028\\u0085\\u007f\\ud83d\\ude00\\t") "]",
                 "{'A':'7','Lost':'x'}");
    assert_non_null(strstr(yaml, "# No step has the value of Lost.\n"));
    g_autoptr(GBytes) bytes = g_bytes_new_static(yaml, strlen(yaml));
    g_autoptr(HdFlow) flow = hd_flow_parse("f", bytes, NULL, NULL);
    assert_non_null(flow);
    g_autoptr(json_t) values = parse("{'A':'8'}");
    g_autoptr(json_t) action =
        hd_flow_fill_action(flow->steps[HD_SECTION_ROW]->pdata[0], &(HdScope){values});
    assert_string_equal(hd_text_of(action, "text"), "{{{8} {{A}} \"\\ #: \u2028\xc2\x85\x7f😀\t");
}

static void an_element_or_a_table_is_read_as_text(void **state) {
    static const struct {
        const char *selector, *elements, *text;
    } cases[] = {
        {"{'label':'Total'}", "[{'label':'Subtotal','value':'1'},{'label':'Total:','value':'2'}]",
         "2"},
        {"{'name':'Saved'}", "[{'role':'text','name':'Saved as 7','value':null}]", "Saved as 7"},
        {"{}", "[{'role':'textbox','name':'Note','value':null}]", ""},
        {"{}", "[{'role':'checkbox','name':'Paid','states':['checked']}]", "true"},
        {"{}", "[{'role':'textbox','states':['password']}]",
         "the element is a password, which cannot be read"},
        {"{'name':'a'}", "[{'name':'ab'},{'name':'ac'}]",
         "2 elements match: give 'window' or 'occurrence'"},
        {"{'occurrence':2}", "[{'name':'ab'},{'name':'ac'}]", "ac"},
        {NULL,
         "[{'role':'table'},{'role':'row','id':2},{'role':'columnheader','parent':2,'name':'A'},"
         "{'role':'columnheader','parent':2,'name':'B'},{'role':'row','id':3},"
         "{'role':'cell','parent':3,'name':''},{'role':'cell','parent':3,'name':'x\\ty'}]",
         "A\tB\n\tx y"},
        {NULL, "[]", "no table matches"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) elements = parse(cases[i].elements);
        g_autoptr(json_t) selector = cases[i].selector ? parse(cases[i].selector) : NULL;
        g_autofree char *text = selector ? hd_elements_value(elements, selector, &error)
                                         : hd_elements_table(elements, &error);
        assert_string_equal(text ? text : error->message, cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_get_selectors_and_placeholders),
        cmocka_unit_test(a_draft_types_what_was_typed),
        cmocka_unit_test(an_element_or_a_table_is_read_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
