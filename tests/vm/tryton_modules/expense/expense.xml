<?xml version="1.0"?>
<tryton>
  <data>
    <record model="ir.ui.view" id="form">
      <field name="model">expense</field>
      <field name="type">form</field>
      <field name="arch" type="xml"><![CDATA[
        <form>
          <notebook colspan="4">
            <page string="Details" id="details" col="2">
              <label name="payee"/><field name="payee"/>
              <label name="kind"/><field name="kind"/>
              <label name="paid"/><field name="paid"/>
            </page>
            <page string="Evidence" id="evidence" col="2">
              <label name="receipt"/><field name="receipt"/>
              <label name="submitted"/><field name="submitted"/>
              <button name="submit" colspan="2"/>
            </page>
          </notebook>
        </form>]]></field>
    </record>
    <record model="ir.model.button" id="submit">
      <field name="name">submit</field>
      <field name="string">Submit</field>
      <field name="confirm">Submit this expense?</field>
      <field name="model" search="[('model', '=', 'expense')]"/>
    </record>
    <record model="ir.action.act_window" id="action">
      <field name="name">Expenses</field>
      <field name="res_model">expense</field>
    </record>
    <record model="ir.action.act_window.view" id="action_form">
      <field name="view" ref="form"/>
      <field name="act_window" ref="action"/>
    </record>
    <menuitem action="action" id="menu"/>
  </data>
</tryton>
