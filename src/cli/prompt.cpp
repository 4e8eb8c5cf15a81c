#include "cli/prompt.h"

#include <histedit.h>

#include <clocale>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "sql/lexer.h"

namespace tallystick {
namespace {

constexpr int kHistoryLength = 1000;

bool ends_with_semicolon(std::string_view script) {
  try {
    sql::Token last;
    for (sql::Token token = sql::read_token(script, 0); token.kind != sql::TokenKind::kEnd;
         token = sql::read_token(script, token.position + token.text.size())) {
      last = token;
    }
    return last.is(";");
  } catch (const Error&) {
    return false;  // A quote is still open.
  }
}

bool is_farewell(std::string_view script) {
  const std::string word = to_lower(trim(script, " \t\r\n;"));
  return word == "exit" || word == "quit" || word == "\\q";
}

const char* prompt_for(EditLine* editor) {
  const std::string* script = nullptr;
  el_get(editor, EL_CLIENTDATA, &script);
  return script->empty() ? "tallystick> " : "       ...> ";
}

}  // namespace

void run_prompt(const std::function<void(std::string_view)>& run) {
  std::setlocale(LC_CTYPE, "");
  const std::unique_ptr<History, decltype(&history_end)> past(history_init(), history_end);
  const std::unique_ptr<EditLine, decltype(&el_end)> editor(
      el_init("tallystick", stdin, stdout, stderr), el_end);
  std::string script;
  HistEvent event;
  history(past.get(), &event, H_SETSIZE, kHistoryLength);
  el_set(editor.get(), EL_CLIENTDATA, &script);
  el_set(editor.get(), EL_PROMPT, prompt_for);
  el_set(editor.get(), EL_EDITOR, "emacs");
  el_set(editor.get(), EL_HIST, history, past.get());
  std::puts("End a statement with a semicolon. Ctrl-C cancels, and Ctrl-D leaves.");

  while (true) {
    QueryMonitor typing;
    const CancelOnInterrupt interrupt(typing);
    int length = 0;
    const char* line = el_gets(editor.get(), &length);
    if (line == nullptr) {
      std::puts("");
      if (!typing.cancelled) return;
      script.clear();
      continue;
    }
    script += line;
    if (is_farewell(script)) return;
    if (!ends_with_semicolon(script) && !trim(line).empty()) continue;
    if (!trim(script).empty())
      history(past.get(), &event, H_ENTER, std::string(trim(script)).c_str());
    try {
      run(script);
    } catch (const std::exception& error) {
      print_error(error);
    }
    script.clear();
  }
}

}  // namespace tallystick
