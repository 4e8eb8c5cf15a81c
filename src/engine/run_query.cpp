#include "engine/run_query.h"

#include "plan/lowering.h"
#include "plan/optimiser.h"

namespace tallystick {

Query plan_query(const sql::Select& select, BindContext& context) {
  Query query = bind_select(select, context);
  optimise(query, context.settings());
  return query;
}

void run_query(const Query& query, Writer& writer, QueryContext& context) {
  for (Pipeline& pipeline : lower(query, writer, context.settings())) {
    run_pipeline(pipeline, context);
    pipeline = {};  // Frees the rows that it has read.
  }
  writer.finish();
}

}  // namespace tallystick
