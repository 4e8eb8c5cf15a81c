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
  for (Pipeline& pipeline : lower(query, writer, context)) {
    run_pipeline(pipeline, context);
    pipeline = {};  // Frees the rows that it has read.
  }
  writer.finish();
}

void run_measured(std::span<Pipeline> pipelines, QueryContext& context) {
  for (Pipeline& pipeline : pipelines) {
    pipeline.measure = std::make_shared<Measure>();
    for (Pipeline::Step& step : pipeline.steps) step.measure = std::make_shared<Measure>();
    run_pipeline(pipeline, context);
  }
}

}  // namespace tallystick
