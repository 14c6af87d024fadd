"""Deflate's preset dictionaries, without which short rows would not shrink.

They are part of the stored format. Never change one: add another, under a first byte of its own.
"""

PHRASES_OF_FORMAT_1, PHRASES, WORDS = b"d", b"e", b"w"

_OLD_PHRASES = (
    b'["telegram/chat/",{"input":{"#":""},"workspace":"/app/workspace","approval":"off"}]'
    b'"recall[1]",{"now":"day 20","parents":[""],"window":{"#":""},"related":{"#":"'
    b'"memory[1]",{"input":{"#":""},"output":{"#":""},"parents":[""],"actions":["bash: '
    b'"model[1]/call[1]/tool[1]",{"name":"read_file","arguments":"{\\"path\\": \\"",'
    b'"only_reads":true}]{\\"command\\": \\""setup[1]",{"setup":{"#":"'
    b'l["",{"id":"call_",{"role":"tool","call_id":"call_","text":{"#":"'
    b'{"role":"user","text":{"#":""},"note":"<actions-you-took>\\n\\n</actions-you-took>"}]'
    b'{"model":"openai:gpt-","answer":{"message":{"role":"assistant","calls":{"#":""},'
    b'"text":{"#":""}},"usage":{"input":,"output":,"cached":}},"cost":0.00'
    b'["cli",1,"model[1]",{"request":{"model":{"name":"openai:gpt-"},"system":{"#":""},'
    b'"tools":{"#":""},"history":{"#":""},"messages":{"#":""}}}]'
)

_PHRASES = (
    b'["telegram/chat/",{"input":{"#":""},"workspace":"/app/workspace","approval":"auto",'
    b'"version":2}]'
    b'"memory[1]",{"input":{"#":""},"output":{"#":""},"parents":[""],"actions":["bash: read_file: '
    b'"recall[1]",{"query":{"#":""},"summary":true,"room":48000}]"inbox[1]",{}]'
    b'"recall[1]",{"now":"day 20",'
    b'"parents":[""],"window":{"#":""},"window_tokens":,"related":{"#":"'
    b'"},"summary":{"id":"","input":"","output":{"#":""}},"summary_due":true}]'
    b'"transcript[1]",{"messages":{"#":""},"tokens":"setup[1]",{"setup":{"#":"'
    b'"model[1]/call[1]/risk[1]",{"call":{"name":"bash","arguments":"{\\"command\\": \\"'
    b'"model[1]/call[1]/tool[1]",{"name":"read_file","arguments":"{\\"path\\": \\"\\"}",'
    b'"only_reads":true}]'
    b'"model[1]/call[1]/risk[1]",{}]",{"text":{"#":"'
    b'",{"id":"","input":{"#":""},"output":{"#":""},"actions":[""],"transcript":{"#":"'
    b'l["",{"role":"user","text":"<now>day 20</now>"}]l["",{"id":"call_'
    b'",{"role":"tool","call_id":"call_","text":{"#":"",{"role":"user","text":{"#":"'
    b'",{"model":"openai:gpt-","answer":{"message":{"role":"assistant","calls":{"#":""}}]'
    b'",{"role":"assistant","text":{"#":""}},"usage":{"input":,"output":,"cached":}},"cost":0.00'
    b'["cli",1,"model[1]",{"request":{"model":{"name":"openai:gpt-"},"system":{"#":""},'
    b'"tools":{"#":""},"history":{"#":""},"messages":{"#":""}}}]'
)

_WORDS = (
    b"t[Cleared; reopen id  shows it. It began: according account actually address against allowed"
    b" almost although amount answer anything appear argument around available based become "
    b"believe better business calendar cannot certain character class command common company "
    b"complete condition consider contains context continue control create current data default "
    b"defined depends described details directory document during either email empty enough "
    b"evening everything exactly except exception exist expected expression family field finally "
    b"folder format friend further general group happen history hours include including input "
    b"instance instead interest issue item itself language later least level local looking matter "
    b"means meeting method minutes module money month morning necessary normal note nothing object"
    b" often open operation option order original otherwise output package page parameter "
    b"particular perhaps person position present probably process program project provide public "
    b"rather reason receive reference regular remember remove report request require response "
    b"rules same search second section sequence server service setting several similar simple "
    b"single sometimes source space special specific standard state statement string support "
    b"system table thanks therefore though together type understand unless until update usually "
    b"variable version whether within word write written yesterday because between different "
    b"following important information something through without another however example question "
    b"possible problem should would could about after again always before being below change check"
    b" every first found given great going might never number other people place please point "
    b"really right since small start still their there these thing think those today tomorrow "
    b"under using value where which while already also back been both call case come does done "
    b"down each even file find from good have help here into just know last like line list look "
    b"make many more most much must name need next only over part same some such sure take than "
    b"that them then they this time used very want week well were what when will with work year "
    b"your return function error result message system https://www. .com/ ation. ment ing the ed "
    b"to ly, s are not . If you can . It is a . This is the . The of the in the to the and the for"
    b" the on the that the with the to be "
)

DICTIONARIES = {PHRASES_OF_FORMAT_1: _OLD_PHRASES, PHRASES: _PHRASES, WORDS: _WORDS}
"""By the first byte of what is packed with them. Phrases are for JSON, and words for texts."""
