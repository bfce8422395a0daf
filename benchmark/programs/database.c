/* Has SQLite fill, index, join, group and change a table in memory. The argument is its rows. */
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)names;
  for (int i = 0; i < count; i++) puts(values[i] ? values[i] : "null");
  return 0;
}

int main(int count, char **words) {
  int rows = count > 1 ? atoi(words[1]) : 0;
  sqlite3 *db;
  sqlite3_stmt *insert;
  if (sqlite3_open(":memory:", &db) ||
      sqlite3_exec(db, "create table t(id integer primary key, x real, word text); begin", 0, 0, 0) ||
      sqlite3_prepare_v2(db, "insert into t values(?1, ?1 * 7919 % 1009 / 7.0, hex(?1 * ?1 % 65537))", -1,
                         &insert, 0))
    return 1;
  for (int i = 0; i < rows; i++) {
    sqlite3_bind_int(insert, 1, i);
    if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert)) return 1;
  }
  return sqlite3_finalize(insert) ||
         sqlite3_exec(db,
                      "commit; create index by_word on t(word);"
                      "select word, count(*), avg(x) from t group by word order by 3 desc limit 3;"
                      "select sum(b.x) from t a join t b on b.id = a.id * 31 % 50000;"
                      "select count(distinct x) from t where word like '%3%';"
                      "update t set word = word || 'x' where id % 3 = 0;"
                      "delete from t where x > 100; pragma integrity_check;",
                      print_row, 0, 0) ||
         sqlite3_close(db);
}
