import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;

/** Drives clickhouse-jdbc as a program does, and as DBeaver does when it browses. */
public class JdbcClient {
  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:clickhouse:" + arguments[0] + "/default";
    try (Connection connection = DriverManager.getConnection(url, "default", "")) {
      expect(connection.isValid(5), true);
      write(connection);
      read(connection);
      browse(connection);
    }
    String binary = url + "?beta.row_binary_for_simple_insert=true&decompress=true";
    try (Connection connection = DriverManager.getConnection(binary, "default", "")) {
      insert(connection, 30_000, 30_010);
      expect(query(connection, "SELECT count() AS n FROM shop.sales", "n"), List.of("30010"));
    }
    System.out.println("passed");
  }

  static void write(Connection connection) throws SQLException {
    Statement statement = connection.createStatement();
    statement.execute("CREATE DATABASE shop");
    statement.execute(
        "CREATE TABLE shop.sales (id UInt32, town Nullable(String) COMMENT 'where',"
            + " price Decimal(10, 2), time DateTime) PARTITION BY toYear(time) ORDER BY (id, time)");
    statement.execute("CREATE VIEW shop.dear AS SELECT id FROM shop.sales WHERE price > 9");
    insert(connection, 0, 3);
    insert(connection, 3, 30_000);
  }

  static void insert(Connection connection, int first, int end) throws SQLException {
    PreparedStatement insert = connection.prepareStatement("INSERT INTO shop.sales VALUES (?, ?, ?, ?)");
    for (int id = first; id < end; id++) {
      insert.setInt(1, id);
      insert.setString(2, id % 2 == 0 ? "King's Lynn" : null);
      insert.setBigDecimal(3, BigDecimal.valueOf(id, 2));
      insert.setTimestamp(4, Timestamp.valueOf("2024-01-02 03:04:05"));
      insert.addBatch();
    }
    insert.executeBatch();
  }

  static void read(Connection connection) throws SQLException {
    PreparedStatement select = connection.prepareStatement("SELECT * FROM shop.sales WHERE id < ? ORDER BY id");
    select.setInt(1, 2);
    expect(select.getMetaData().getColumnType(3), Types.DECIMAL);
    expect(
        rows(select.executeQuery(), "town", "price", "time"),
        List.of("King's Lynn|0.00|2024-01-02 03:04:05", "null|0.01|2024-01-02 03:04:05"));
    expect(query(connection, "SELECT number AS n FROM numbers(500000)", "n").get(499_999), "499999");

    Statement limited = connection.createStatement();
    limited.setMaxRows(200);
    limited.setQueryTimeout(60);
    expect(rows(limited.executeQuery("SELECT * FROM system.numbers"), "number").size(), 200);
    try {
      query(connection, "SELECT * FROM nope");
      throw new AssertionError("no error");
    } catch (SQLException error) {
      expect(error.getErrorCode(), 60);
    }
  }

  static void browse(Connection connection) throws SQLException {
    DatabaseMetaData about = connection.getMetaData();
    expect(about.getDatabaseMajorVersion(), 26);
    expect(about.getUserName(), "default");
    expect(rows(about.getCatalogs(), "TABLE_CAT"), List.of());
    expect(rows(about.getSchemas(), "TABLE_SCHEM"), List.of("default", "shop", "system"));
    expect(rows(about.getSchemas(null, "sh%"), "TABLE_SCHEM"), List.of("shop"));
    expect(rows(about.getTableTypes(), "TABLE_TYPE").contains("TABLE"), true);
    expect(rows(about.getTables(null, "shop", "%", null), "TABLE_NAME", "TABLE_TYPE"), List.of("dear|VIEW", "sales|TABLE"));
    expect(rows(about.getTables(null, "system", "one", null), "TABLE_TYPE"), List.of("SYSTEM TABLE"));
    expect(
        rows(about.getColumns(null, "shop", "sales", "%"), "COLUMN_NAME", "TYPE_NAME", "NULLABLE", "REMARKS"),
        List.of("id|UInt32|0|", "town|Nullable(String)|1|where", "price|Decimal(10, 2)|0|", "time|DateTime|0|"));
    expect(rows(about.getColumns(null, "shop", "sales", "price"), "DECIMAL_DIGITS"), List.of("2"));
    expect(rows(about.getPrimaryKeys(null, "shop", "sales"), "COLUMN_NAME", "KEY_SEQ"), List.of("id|1", "time|2"));
    expect(rows(about.getTypeInfo(), "TYPE_NAME").contains("UInt64"), true);
    expect(rows(about.getFunctions(null, null, "uniqExact"), "FUNCTION_NAME"), List.of("uniqExact"));
    for (ResultSet none :
        List.of(
            about.getIndexInfo(null, "shop", "sales", false, true),
            about.getImportedKeys(null, "shop", "sales"),
            about.getExportedKeys(null, "shop", "sales"),
            about.getProcedures(null, "shop", "%"),
            about.getUDTs(null, "shop", "%", null))) {
      expect(rows(none), List.of());
    }

    expect(query(connection, "SELECT name FROM system.table_engines", "name").contains("MergeTree"), true);
    expect(
        query(
            connection,
            "SELECT table, sum(bytes) > 0 AS size, sum(rows) AS n, max(modification_time) <= now() AS past,"
                + " min(min_date) AS first, max(max_date) AS last, any(engine) AS kind FROM system.parts"
                + " WHERE active AND database = 'shop' GROUP BY table",
            "table", "size", "n", "past", "first", "last", "kind"),
        List.of("sales|1|30000|1|2024-01-02|2024-01-02|MergeTree"));
    expect(query(connection, "SHOW CREATE TABLE shop.sales", "statement").get(0).contains("MergeTree"), true);
  }

  static List<String> query(Connection connection, String sql, String... columns) throws SQLException {
    return rows(connection.createStatement().executeQuery(sql), columns);
  }

  static List<String> rows(ResultSet result, String... columns) throws SQLException {
    List<String> rows = new ArrayList<>();
    while (result.next()) {
      List<String> values = new ArrayList<>();
      for (String column : columns) values.add(result.getString(column));
      rows.add(String.join("|", values));
    }
    result.close();
    return rows;
  }

  static void expect(Object actual, Object wanted) {
    if (!actual.equals(wanted)) throw new AssertionError(actual + " is not " + wanted);
  }
}
