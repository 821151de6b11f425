"""A module for Tryton's server, with one form that has each kind of field to be tested."""

from trytond.model import ModelSQL, ModelView, fields
from trytond.pool import Pool


class Expense(ModelSQL, ModelView):
    "Expense"
    __name__ = "expense"
    payee = fields.Char("Payee")
    kind = fields.Selection([(None, ""), ("meal", "Meal"), ("travel", "Travel")], "Kind")
    paid = fields.Date("Paid on")
    receipt = fields.Binary("Receipt")
    submitted = fields.Boolean("Submitted", readonly=True)

    @classmethod
    def __setup__(cls):
        super().__setup__()
        cls._buttons["submit"] = {}

    @classmethod
    @ModelView.button
    def submit(cls, expenses):
        cls.write(expenses, {"submitted": True})


def register():
    Pool.register(Expense, module="expense", type_="model")
