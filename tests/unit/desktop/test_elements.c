#include "desktop/guest/element_search.h"
#include "input/action.h"
#include "tests/unit/unit.h"

static const HdRect screen = {0, 0, 1280, 800};

/* In the reverse of reading order, as GTK lists a grid. */
static const char form[] =
    "{'truncated':false,'elements':["
    "{'key':'window','role':'dialog','name':'Delete','box':[0,0,600,400]},"
    "{'key':'no','parent':0,'role':'button','name':'Don’t save','box':[200,300,300,330]},"
    "{'key':'as','parent':0,'role':'button','name':'Save  As…','box':[100,302,190,330]},"
    "{'key':'row','parent':0,'role':'row','box':[0,200,400,220]},"
    "{'key':'price','parent':3,'role':'cell','name':'1250','box':[200,200,400,220]},"
    "{'key':'cell','parent':3,'role':'cell','box':[0,200,200,220]},"
    "{'key':'link','parent':5,'role':'link','name':'Item 1','box':[0,200,60,220]},"
    "{'key':'repeat','parent':6,'role':'text','name':'Item 1','box':[0,200,60,220]},"
    "{'key':'hidden','parent':0,'role':'button','name':'Print','box':[0,160,90,180],"
    " 'states':['covered']},"
    "{'key':'pin','parent':0,'role':'textbox','value':'1234','box':[0,120,90,140],"
    " 'states':['password']},"
    "{'key':'pin text','parent':0,'role':'text','name':'PIN','box':[0,100,30,118]},"
    "{'key':'unit','parent':0,'role':'textbox','box':[210,40,300,60]},"
    "{'key':'amount','parent':0,'role':'textbox','value':'7','box':[100,40,200,60]},"
    "{'key':'amount text','parent':0,'role':'text','name':'Amount:','box':[0,42,60,58]}]}";

static json_t *load(const char *text) {
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(quoted, 0, NULL);
    assert_non_null(value);
    return value;
}

static HdReading read_reply(const char *text) {
    g_autoptr(json_t) reply = load(text);
    return hd_reading_parse(reply, screen);
}

static void assert_keys(const GPtrArray *elements, const char *expected) {
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < elements->len; i++) {
        g_string_append_printf(keys, "%s%s", i ? "," : "", ((HdElement *)elements->pdata[i])->key);
    }
    assert_string_equal(keys->str, expected);
}

static void assert_finds(HdSearchPurpose purpose, HdSelector selector, const char *expected) {
    g_auto(HdReading) reading = read_reply(form);
    g_autoptr(GPtrArray) found =
        hd_elements_find(&reading, &(HdSearch){&selector, screen, purpose});
    assert_keys(found, expected);
}

static void a_reading_is_sorted_and_named_and_holds_no_password(void **state) {
    g_auto(HdReading) reading = read_reply(form);
    assert_keys(reading.elements,
                "window,amount text,amount,unit,pin text,pin,hidden,row,cell,link,price,as,no");
    HdElement **all = (HdElement **)reading.elements->pdata;
    assert_string_equal(all[2]->name, "Amount:");
    assert_null(all[3]->label);
    assert_string_equal(all[5]->label, "PIN");
    assert_null(all[5]->value);
    assert_string_equal(all[7]->name, "Item 1 1250");
}

static void only_a_whole_name_is_clicked(void **state) {
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Save"}, "");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "save as..."}, "as");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Don't save"}, "no");
    assert_finds(HD_SEARCH_TO_SEE, (HdSelector){.name = "Save"}, "as,no");
    assert_finds(HD_SEARCH_TO_SEE, (HdSelector){.name = "125"}, "");
}

static void the_control_wins_over_its_label_and_its_containers(void **state) {
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Amount"}, "amount");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Item 1"}, "link");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){"row", "1250"}, "row");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Delete"}, "");
    assert_finds(HD_SEARCH_TO_CLICK, (HdSelector){.name = "Print"}, "");
    assert_finds(HD_SEARCH_TO_TYPE, (HdSelector){.name = "Item 1"}, "");
    assert_finds(HD_SEARCH_TO_TYPE, (HdSelector){.label = "pin", .window = "DEL"}, "pin");
    assert_finds(HD_SEARCH_TO_TYPE, (HdSelector){.label = "pin", .window = "other"}, "");
}

static void nonsense_is_left_out_and_a_huge_list_is_cut(void **state) {
    g_auto(HdReading) odd = read_reply(
        "{'elements':[7,{'key':'off','box':[-9,-9,-1,-1]},{'box':[0,0,9,9]},"
        "{'key':'loop','parent':3,'role':'blob','box':[0,0,99999999999,9],'point':[-5,5]}]}");
    assert_keys(odd.elements, "loop");
    const HdElement *loop = odd.elements->pdata[0];
    assert_true(odd.is_truncated && !loop->parent && hd_element_is(loop, "group"));
    assert_int_equal(loop->point.x, 640);

    g_autoptr(json_t) reply = load("{'truncated':false,'elements':[]}");
    for (int i = 0; i <= HD_ELEMENTS_MAX; i++) {
        json_array_append_new(json_object_get(reply, "elements"),
                              load("{'key':'','box':[0,0,9,9]}"));
    }
    g_auto(HdReading) huge = hd_reading_parse(reply, screen);
    assert_true(huge.is_truncated);
    assert_int_equal(huge.elements->len, HD_ELEMENTS_MAX);
}

static void a_point_gives_the_selector_of_its_control(void **state) {
    static const char bill[] =
        "{'elements':[{'key':'','role':'dialog','name':'Bill','box':[0,0,100,100]},"
        "{'key':'','parent':0,'role':'textbox','label':'Name:','value':'x','box':[0,0,50,10]},"
        "{'key':'','parent':0,'role':'button','name':'Add','box':[0,20,10,30]},"
        "{'key':'','parent':0,'role':'button','name':'add…','box':[20,20,30,30]},"
        "{'key':'','parent':0,'role':'button','box':[60,20,70,30]},"
        "{'key':'','parent':0,'role':'button','name':'Under','box':[0,40,5,45]},"
        "{'key':'','parent':0,'role':'option','name':'Euro','box':[0,40,50,50]},"
        "{'key':'','role':'window','name':'Behind','box':[0,0,200,200]},"
        "{'key':'','parent':7,'role':'button','name':'Hidden','box':[80,80,90,90]}]}";
    static const struct {
        HdPoint point;
        const char *selector;
    } cases[] = {
        {{5, 5}, "{'role':'textbox','label':'Name'}"},
        {{25, 25}, "{'role':'button','name':'add…','occurrence':2}"},
        {{2, 42}, "{'role':'option','name':'Euro'}"},
        {{65, 25}},
        {{85, 85}},
    };
    g_auto(HdReading) reading = read_reply(bill);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) found = hd_elements_selector_at(&reading, screen, cases[i].point);
        g_autoptr(json_t) wanted = cases[i].selector ? load(cases[i].selector) : NULL;
        assert_true(wanted ? json_equal(found, wanted) : !found);
    }
}

static void selectors_are_checked_and_kept(void **state) {
    const HdScale scale = {1280, 800, 1280, 800};
    static const char *const refused[][2] = {
        {"{'action':'click_element','window':'a','name':' ','id':0}", "say which element"},
        {"{'action':'wait_for_element','role':'textfield'}", "the nearest is"},
        {"{'action':'type','text':'a','element':'Amount'}", "must be a selector"},
        {"{'action':'type','text':'a','element':{'lable':'Amount'}}", "lable"},
        {"{'action':'type','text':'a','element':{'id':1},'coordinate':[1,1]}", "either"},
    };
    GError *error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(json_t) written = load(refused[i][0]);
        assert_null(hd_action_parse(written, &scale, &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, refused[i][1]);
    }
    g_autoptr(json_t) written =
        load("{'action':'type','text':'a','element':{'label':'b','occurrence':2},'timeout_ms':0}");
    g_autoptr(HdAction) action = hd_action_parse(written, &scale, NULL);
    g_autoptr(json_t) kept = hd_action_to_json(action);
    assert_true(json_equal(kept, written));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reading_is_sorted_and_named_and_holds_no_password),
        cmocka_unit_test(only_a_whole_name_is_clicked),
        cmocka_unit_test(the_control_wins_over_its_label_and_its_containers),
        cmocka_unit_test(nonsense_is_left_out_and_a_huge_list_is_cut),
        cmocka_unit_test(a_point_gives_the_selector_of_its_control),
        cmocka_unit_test(selectors_are_checked_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
