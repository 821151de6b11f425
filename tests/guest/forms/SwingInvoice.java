import java.awt.*;
import java.awt.event.*;
import java.nio.file.*;
import javax.swing.*;

/** The invoice form of gtk_form.py, in Swing. */
public class SwingInvoice {
    static Path file;

    static void log(String line) {
        try {
            Files.writeString(file, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (java.io.IOException error) {
            throw new RuntimeException(error);
        }
    }

    static <T extends AbstractButton> T on(T button, Runnable action) {
        button.addActionListener(event -> action.run());
        return button;
    }

    static void add(JPanel panel, String name, JComponent field, boolean tied) {
        JLabel label = new JLabel(name);
        label.setLabelFor(tied ? field : null);
        panel.add(label);
        panel.add(field);
    }

    static void show() {
        JFrame frame = new JFrame("Invoice");
        frame.setJMenuBar(new JMenuBar());
        frame.getJMenuBar().add(new JMenu("File")).add(on(new JMenuItem("Export…"), () -> log("export")));

        JPanel fields = new JPanel(new GridLayout(0, 2));
        JTextField amount = new JTextField();
        JComboBox<String> country = new JComboBox<>(new String[] {"France", "Japan", "Peru"});
        country.addActionListener(event -> log("country " + country.getSelectedItem()));
        add(fields, "Customer:", new JTextField("Müller 請求書"), true);
        add(fields, "Amount:", amount, false);
        add(fields, "Password:", new JPasswordField("hunter2"), true);
        add(fields, "Country:", country, true);
        fields.add(new JCheckBox("Paid", true));
        fields.add(new JButton("Post")).setEnabled(false);
        frame.add(fields, BorderLayout.NORTH);

        String[][] rows = new String[500][];
        java.util.Arrays.setAll(rows, number -> new String[] {"Item " + number, number + ".50"});
        JTable table = new JTable(rows, new String[] {"Article", "Price"});
        table.setDefaultEditor(Object.class, null);
        table.addMouseListener(new MouseAdapter() {
            public void mouseClicked(MouseEvent event) {
                if (event.getClickCount() == 2) {
                    log("row " + table.getSelectedRow());
                }
            }
        });
        JScrollPane scrolled = new JScrollPane(table);
        frame.add(scrolled);

        JPanel buttons = new JPanel();
        buttons.add(on(new JButton("Save"), () -> log("save " + amount.getText())));
        buttons.add(on(new JButton("Scroll"),
                       () -> scrolled.getVerticalScrollBar().setValue(400 * table.getRowHeight())));
        frame.add(buttons, BorderLayout.SOUTH);
        frame.setSize(500, 400);
        frame.setVisible(true);
    }

    public static void main(String[] arguments) {
        file = Path.of(arguments[0]);
        SwingUtilities.invokeLater(SwingInvoice::show);
    }
}
